"""The way from source files to split, tokenised rows."""
