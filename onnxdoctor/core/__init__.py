"""The plain data that layers hand to one another: settings and rules in, results out."""
