"""Reading and writing along one axis, at positions that an array of indices gives."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.indices import as_index


def first_outside(index: NDArray[Any], low: int, high: int) -> int | None:
    """The first index that is not in `range(low, high)`."""
    if not index.size or (index.min() >= low and index.max() < high):
        return None
    return int(index[(index < low) | (index >= high)].flat[0])


def key_along(index: NDArray[Any], axis: int, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """A key that follows `index` along `axis`, and counts up to `shape` along the other axes."""
    last = len(shape) - 1
    return tuple(
        [
            index if each == axis else np.arange(size).reshape((size,) + (1,) * (last - each))
            for each, size in enumerate(shape)
        ]
    )


def combine_along(
    combine: np.ufunc, array: NDArray[Any], axis: int, index: NDArray[Any], values: NDArray[Any]
) -> None:
    """Combine `values` into `array` in order. `index` broadcasts to them and is in range."""
    key = key_along(as_index(index), axis, values.shape)
    if not array.flags.c_contiguous:
        combine.at(array, key, values)
        return
    # ufunc.at is ten times faster on flat arrays.
    steps = [stride // array.itemsize for stride in array.strides]
    places: Any = sum(part * step for part, step in zip(key, steps, strict=True))
    combine.at(array.reshape(-1), places.reshape(-1), values.reshape(-1))
