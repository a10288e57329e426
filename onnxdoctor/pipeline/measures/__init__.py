"""How the answers of two models are compared: one file for each kind of answer."""
