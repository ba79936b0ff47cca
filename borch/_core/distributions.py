"""How PyTorch turns a generator's words into samples. Each function returns a flat array."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.dtypes import Array, DType
from borch._core.generator import Generator

_BLOCK = 16  # from this many elements on, normals are made in blocks


def unit(generator: Generator, count: int, dtype: DType) -> Array:
    """Uniform in [0, 1), in double precision for float64 and otherwise in single."""
    return (
        generator.unit_doubles(count) if dtype is dtypes.float64 else generator.unit_floats(count)
    )


def uniform(generator: Generator, count: int, dtype: DType, low: float, high: float) -> Array:
    values = unit(generator, count, dtype)
    start, end = (
        np.array(bound, dtypes.TO_NUMPY[dtype]).astype(values.dtype) for bound in (low, high)
    )
    # Multiplying and adding in double precision rounds once, as PyTorch's fused instruction does.
    scaled = (values.astype(np.float64) * (end - start) + start).astype(dtypes.TO_NUMPY[dtype])
    return np.where(scaled == end, start.astype(scaled.dtype), scaled)


def _box_muller_blocks(units: Array) -> Array:
    first, second = units.reshape(-1, 2, _BLOCK // 2).transpose(1, 0, 2)
    radius, angle = np.sqrt(-2 * np.log(1 - first)), 2 * math.pi * second
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).reshape(-1)


def normal_one_by_one(generator: Generator, count: int) -> Array:
    """Standard normals in double precision. Of each pair, an unused second is kept for later."""
    kept = [] if generator.spare_normal is None or not count else [generator.spare_normal]
    angles, radii = generator.unit_doubles((count - len(kept) + 1) // 2 * 2).reshape(-1, 2).T
    radius, angle = np.sqrt(-2 * np.log1p(-radii)), 2 * math.pi * angles
    values = np.concatenate(
        [kept, np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()]
    )
    if count:
        generator.spare_normal = float(values[count]) if len(values) > count else None
    return values[:count]


def normal(
    generator: Generator, count: int, dtype: DType, mean: float, std: float, contiguous: bool
) -> Any:
    if count < _BLOCK or not contiguous:
        return normal_one_by_one(generator, count) * std + mean
    values = unit(generator, count, dtype)
    whole = count - count % _BLOCK
    values[:whole] = _box_muller_blocks(values[:whole])
    if whole < count:  # the last block is drawn afresh, and overlaps the one before it
        values[-_BLOCK:] = _box_muller_blocks(unit(generator, _BLOCK, dtype))
    return values * std + mean


def integers(generator: Generator, count: int, low: int, high: int) -> Array:
    span = high - low
    words = generator.long_words(count) if span >= 2**28 else generator.words(count)
    return ((words % np.uint64(span) if span < 2**64 else words) + np.uint64(low % 2**64)).view(
        np.int64
    )


def permutation(generator: Generator, count: int) -> Array:
    order = list(range(count))
    offsets = generator.words(max(count - 1, 0)) % np.arange(count, 1, -1, dtype=np.uint64)
    for position, offset in enumerate(offsets.tolist()):  # each swap depends on the ones before
        order[position], order[position + offset] = order[position + offset], order[position]
    return np.array(order, np.int64)
