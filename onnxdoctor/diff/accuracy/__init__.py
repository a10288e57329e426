"""Whether a smaller model is still good: measures, gates, and the nodes that spoil it."""
