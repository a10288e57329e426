"""Whether a runtime that a model is shipped to will run it."""
