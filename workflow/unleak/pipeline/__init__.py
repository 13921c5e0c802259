"""Planning, starting and watching the workflow, and keeping its store."""
