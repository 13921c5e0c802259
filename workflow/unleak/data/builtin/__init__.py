"""The readers of the data sets that ship with unleak."""
