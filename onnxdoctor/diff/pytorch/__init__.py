"""An export against the PyTorch module that it was made from. Only this imports torch."""
