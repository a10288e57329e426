"""Each command as a plain function from one model and its settings to a result."""
