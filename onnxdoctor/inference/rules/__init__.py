"""The faults that inference meets: one file per rule."""
