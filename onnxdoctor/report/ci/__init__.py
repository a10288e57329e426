"""The formats that continuous integration services read."""
