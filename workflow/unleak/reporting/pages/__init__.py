"""HTML pages, the model card and summaries for the terminal."""
