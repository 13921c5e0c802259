"""The options of each command, and what it prints."""
