"""Stored formats: the files through which jobs talk to each other."""
