"""A study file's grid of models, and the spec of each job. No torch."""
