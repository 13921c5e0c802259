"""How a process of our own handles memory. A caller's process is left as it is."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_memory() -> None:
    # Importing torch makes a million objects, which the collector would walk again and again.
    gc.set_threshold(100_000)
    if platform.libc_ver()[0] == "glibc":
        # It would give each step's tensors back to the system, and fault them in at the next.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
        # Each probe's thread would have a heap of its own, whose free space no other can use.
        mallopt(_M_ARENA_MAX, 1)
