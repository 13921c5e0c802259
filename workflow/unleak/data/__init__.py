"""From source files to split, tokenised rows."""
