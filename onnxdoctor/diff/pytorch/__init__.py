"""Compares an export with its PyTorch module. No other package imports torch directly."""
