"""One function for each command. The command line and Python programs both call it."""
