"""Draws reports for a person at a terminal."""
