"""One module or package for each backend, named as `--backend` is. Its `BACKEND` is a Backend."""
