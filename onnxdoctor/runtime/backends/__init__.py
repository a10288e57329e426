"""One package for each backend, named as in `--backend`. Each defines a Backend as `BACKEND`."""
