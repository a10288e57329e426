"""Quantises the weights of MatMulNBits nodes again, from the reference's float weights."""
