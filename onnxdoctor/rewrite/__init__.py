"""Every change to a graph. Weights stay where they lie, on disk.

An edit in place leaves the model's index stale: see `Model.reindexed`.
"""
