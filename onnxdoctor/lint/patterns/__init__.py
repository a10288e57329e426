"""Groups of nodes that a runtime could compute in fewer steps."""
