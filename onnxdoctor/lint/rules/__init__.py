"""One folder per family, and one file per rule."""
