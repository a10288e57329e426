"""Reading, indexing and writing models. Nothing here judges a model or repairs it."""
