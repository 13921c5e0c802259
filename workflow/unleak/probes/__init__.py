"""The classifiers that try to read an attribute from embeddings."""
