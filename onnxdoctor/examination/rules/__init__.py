"""The probes. Each is a rule in a file of its own."""
