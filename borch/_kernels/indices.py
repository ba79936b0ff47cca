"""Reading and adding through arrays of indices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_index(indices: NDArray[Any]) -> NDArray[np.intp]:
    """Convert to numpy's index type, which has 32 bits in WebAssembly. Check the range first."""
    return indices.astype(np.intp, copy=False)


def add_at(array: NDArray[Any], key: tuple[Any, ...], values: NDArray[Any]) -> None:
    """`array[key] += values`, where a repeated index adds each time, in order."""
    if all(isinstance(part, slice) or part.dtype == bool for part in key) and len(key) == 1:
        array[key] += values
    elif len(key) == 1 and array.ndim > 1 and array.flags.c_contiguous and array.size:
        # ufunc.at is ten times faster on flat arrays.
        rows, width = as_index(key[0]), array.size // len(array)
        places = (rows * width).reshape(-1, 1) + np.arange(width)
        flat = np.broadcast_to(values, rows.shape + array.shape[1:]).reshape(-1)
        np.add.at(array.reshape(-1), places.reshape(-1), flat)
    else:
        np.add.at(array, key, values)
