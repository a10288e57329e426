"""Two ways to run, and what tells them apart: for `diff`, `reduce` and the probes."""
