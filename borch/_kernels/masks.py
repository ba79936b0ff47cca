"""Choosing between elements by their bits. `np.where` branches, which is slow on a ragged mask."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.simd import accelerated

_FEWEST = 4096  # below this the extra calls cost more than the branches
_BITS = {2: np.int16, 4: np.int32, 8: np.int64}


@accelerated
def select(mask: NDArray[Any], chosen: NDArray[Any], other: NDArray[Any]) -> Any:
    """`np.where` for two arrays of one dtype."""
    bits = _BITS.get(chosen.itemsize)
    if mask.size < _FEWEST or bits is None or mask.dtype != bool:
        return np.where(mask, chosen, other)
    first, second = chosen.view(bits), other.view(bits)
    if not second.ndim and not second:
        return (first * mask).view(chosen.dtype)
    result = (first ^ second) * mask
    result ^= second
    return result.view(chosen.dtype)


@accelerated
def fill_where(mask: NDArray[Any], array: NDArray[Any], value: Any) -> None:
    np.copyto(array, value, where=mask)


def zeroed(values: NDArray[Any], mask: NDArray[Any]) -> Any:
    """`values` with zero where `mask` holds, even in place of an infinity or NaN."""
    return select(~mask, values, np.zeros((), values.dtype))
