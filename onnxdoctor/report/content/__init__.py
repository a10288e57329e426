"""What each command's report says, described once for all formats. Each command has a module."""
