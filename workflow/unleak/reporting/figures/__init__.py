"""One module for each figure: `draw(study)` returns a matplotlib figure."""
