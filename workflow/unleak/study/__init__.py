"""From a study file to its grid of models, and the spec of each job. No torch."""
