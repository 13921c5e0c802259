"""The leakage budget, and every choice of a model or an eraser that is made by it."""
