"""`unleak run`: from a table to a study file, and from a study to a running workflow."""
