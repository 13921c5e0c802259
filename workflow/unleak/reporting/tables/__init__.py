"""A study's tables."""
