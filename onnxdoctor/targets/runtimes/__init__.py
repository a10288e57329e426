"""One module or package for each runtime, named as in `--target`. Its `TARGET` makes a Target."""
