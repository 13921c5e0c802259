"""Devices, memory, matrix products and small networks, which training and probing share."""
