"""A folder as one model: which file plays which part, whether they fit, and what they answer."""
