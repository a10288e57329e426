"""Decides whether two models or runs give the same results, and says on what evidence."""
