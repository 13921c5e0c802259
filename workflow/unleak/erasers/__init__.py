"""Maps that are fitted on finished embeddings, to remove an attribute from them."""
