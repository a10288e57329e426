"""Reads and writes inputs and outputs with their types: as .npy, .npz, .json or .pb files."""
