"""Heavy loops: arrays in, arrays out, and no knowledge of tensors."""

import sys

if sys.platform == "linux":
    from borch._kernels.heap import keep_freed_memory

    keep_freed_memory()
