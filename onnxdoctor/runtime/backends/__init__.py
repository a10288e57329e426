"""What runs inside the worker process, and the parent's handle on that process."""
