"""What only a run shows: one file per rule."""
