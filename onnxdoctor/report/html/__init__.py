"""The report as one HTML file, which needs nothing else."""
