"""Regularisers: plain torch modules, usable in any training loop."""
