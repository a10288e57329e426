"""Finds the nodes that cost a quantised or float16 model its accuracy, and why they do."""
