"""The audit of embeddings, from a study or from anywhere. It knows nothing of training."""
