"""Quantises the weights of MatMulNBits anew, from the reference's floats."""
