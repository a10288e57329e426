"""Works out every type and shape, and reports the faults that it meets on the way."""
