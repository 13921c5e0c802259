"""One module for each command, with a function of the same name.

Each imports its heavy libraries when it runs, so that `unleak --help` answers at once.
"""
