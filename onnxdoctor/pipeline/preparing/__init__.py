"""Turns a text, a picture or a recording into arrays, as the model's folder says."""
