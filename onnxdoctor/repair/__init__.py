"""Cures a model, and verifies each cure by running it."""
