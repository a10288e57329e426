"""Chooses a model's inputs: it reads those that the user gives, and generates the rest."""
