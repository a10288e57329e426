"""Gives a quantised model back its accuracy, from the float model that it was made of."""
