"""Finding the models of a run, and working through them."""
