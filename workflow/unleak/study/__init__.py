"""Settings, the grid of models, fingerprints and paths. The Snakefile loads this: no torch."""
