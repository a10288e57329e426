"""The inputs that a comparison needs if it is to cover a model, and what they leave out."""
