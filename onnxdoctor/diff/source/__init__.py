"""Compares an export with the transformers checkpoint that it was made from."""
