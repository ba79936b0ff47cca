"""Turning the words of a Mersenne Twister into numbers in [0, 1), as PyTorch does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.simd import accelerated

if TYPE_CHECKING:
    from numpy.random import MT19937

_CHUNK = 16384  # numbers whose words stay in the cache


@accelerated
def unit_floats(stream: MT19937, count: int, bits: int) -> NDArray[Any]:
    """float32 values from the low `bits` of one word each."""
    words = stream.random_raw(count).astype(np.int32)
    words &= 2**bits - 1
    values = words.astype(np.float32)
    values *= 2.0**-bits
    return values


@accelerated
def unit_doubles(stream: MT19937, count: int) -> NDArray[Any]:
    """float64 values from the low 53 bits of two words each, the high one first."""
    values = np.empty(count, np.float64)
    for start in range(0, count, _CHUNK):
        part = values[start : start + _CHUNK]
        words = stream.random_raw(2 * len(part)).view(np.int64)
        joined = words[0::2] << 32
        joined |= words[1::2]
        joined &= 2**53 - 1
        np.multiply(joined, 2.0**-53, part)
    return values
