"""Runs both sides on the same inputs, and finds where their results part."""
