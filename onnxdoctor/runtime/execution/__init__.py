"""Runs, times and profiles a whole model."""
