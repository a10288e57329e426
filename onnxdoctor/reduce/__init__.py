"""Shrinks a model for as long as its fault persists."""
