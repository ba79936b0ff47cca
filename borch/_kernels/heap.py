"""Keeps the memory of one training step's arrays for the next step."""

import numpy as np

_LARGEST_KEPT = 31 << 20  # glibc stops adapting at 32 MB


def keep_freed_memory() -> None:
    """Free one large block, which is never touched and so costs nothing.

    glibc returns freed memory to the system, unless it has seen blocks of about that size being
    freed. Faulting it in again on each step would cost a small CNN a quarter of its time.
    """
    np.empty(_LARGEST_KEPT, np.uint8)
