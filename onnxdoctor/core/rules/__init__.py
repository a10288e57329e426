"""The faults that end the work on a model: one file per rule."""
