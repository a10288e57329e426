"""Restores a quantised model's accuracy, using the float model that it was made from."""
