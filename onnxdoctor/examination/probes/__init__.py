"""Probes run a model on further inputs, and check what must hold between those runs.

This package has their shared tools. Each probe is a rule in `rules/probes/`.
"""
