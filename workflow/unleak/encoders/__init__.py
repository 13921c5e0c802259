"""Encoders: a batch of tokens in, an (n, d) tensor out."""
