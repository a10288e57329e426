"""Holds an export against the transformers checkpoint that it was made from."""
