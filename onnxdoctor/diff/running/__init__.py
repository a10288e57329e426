"""Runs two models, or one model in two ways, on the same inputs and finds where they diverge."""
