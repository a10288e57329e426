"""Looks for the fastest form of a model that still meets its gate."""
