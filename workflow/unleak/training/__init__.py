"""The one training loop, and the parts that are handed to it."""
