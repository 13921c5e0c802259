"""Embeddings made anywhere: reading, checking and splitting them for the audit."""
