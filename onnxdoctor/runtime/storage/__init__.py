"""Typed values on disk."""
