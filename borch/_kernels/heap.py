"""Keeps the memory of one training step's arrays for the next step."""

import contextlib
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_MOST_KEPT, _LARGEST_KEPT_BLOCK = 256 << 20, 32 << 20


def keep_freed_memory() -> None:
    """Ask glibc not to return freed memory at once, unless the user has tuned it already.

    Faulting that memory in again on each step costs a small CNN a quarter of its time.
    """
    if any(
        name.startswith(("MALLOC_TRIM", "MALLOC_MMAP", "GLIBC_TUNABLES")) for name in os.environ
    ):
        return
    import ctypes  # not at the top: a browser would load it for nothing

    with contextlib.suppress(OSError, AttributeError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        if mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK):
            mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
