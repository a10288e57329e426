"""Turns results into reports. `formats` lists the formats, and `content/` says what they show."""
