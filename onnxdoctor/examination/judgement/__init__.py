"""Turns the outcome of a run into findings. Each module looks for one kind of fault."""
