"""`make gpu-check`: every kind of encoder and method on this GPU, beside the CPU."""
