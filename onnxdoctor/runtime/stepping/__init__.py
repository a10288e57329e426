"""Runs a model one node at a time, so that its inner values can be seen."""
