"""What differs between two models, or between two ways of running one."""
