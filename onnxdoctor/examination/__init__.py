"""Examines one model by running it. `examining` has the steps of a run."""
