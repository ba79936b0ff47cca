"""Reading and adding through arrays of indices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.simd import accelerated


def as_index(indices: NDArray[Any]) -> NDArray[np.intp]:
    """Convert to numpy's index type, which has 32 bits in WebAssembly. Check the range first."""
    return indices.astype(np.intp, copy=False)


@accelerated
def take_rows(matrix: NDArray[Any], rows: NDArray[np.intp]) -> NDArray[Any]:
    return matrix.take(rows, 0)


@accelerated
def add_rows(matrix: NDArray[Any], rows: NDArray[np.intp], values: NDArray[Any]) -> None:
    """Add each row of `values` to its row of a contiguous matrix, in order."""
    # ufunc.at is ten times faster on flat arrays.
    places = (rows * matrix.shape[1])[:, None] + np.arange(matrix.shape[1])
    np.add.at(matrix.reshape(-1), places.reshape(-1), values.reshape(-1))


def add_at(array: NDArray[Any], key: tuple[Any, ...], values: NDArray[Any]) -> None:
    """`array[key] += values`, where a repeated index adds each time, in order."""
    if all(isinstance(part, slice) or part.dtype == bool for part in key) and len(key) == 1:
        array[key] += values
    elif len(key) == 1 and array.ndim > 1 and array.flags.c_contiguous and array.size:
        rows, width = as_index(key[0]), array.size // len(array)
        each = np.broadcast_to(values, rows.shape + array.shape[1:]).reshape(rows.size, width)
        add_rows(array.reshape(-1, width), rows.reshape(-1), each)
    else:
        np.add.at(array, key, values)
