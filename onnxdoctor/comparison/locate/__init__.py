"""Searches for the node at which two runs of one graph start to differ."""
