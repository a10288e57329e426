"""Decides whether two ways to compute something agree, and says what that rests on."""
