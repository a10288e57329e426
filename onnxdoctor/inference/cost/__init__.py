"""What a model costs. `total.cost_of` gives all of it, and `macs.macs_of` one node's work."""
