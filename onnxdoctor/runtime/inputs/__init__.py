"""The values that a model is fed: those given, and the rest generated."""
