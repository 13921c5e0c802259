"""Probes on arrays of embeddings. Knows nothing of how they were trained."""
