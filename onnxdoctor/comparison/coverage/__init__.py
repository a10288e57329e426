"""Finds the inputs that a comparison needs to cover a model, and reports what they miss."""
