"""Further runs, and what must hold between them. Each probe is a rule in `rules/probes/`."""
