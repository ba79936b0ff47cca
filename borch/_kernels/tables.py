"""Reading a smooth float32 function from a table of its tangents. numpy has no erf of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]

LIMIT = 8
_KNOTS_PER_UNIT = 2048  # so close that a tangent is within half of float32's last digit of 1
_CHUNK = 32768  # elements whose temporaries stay in the cache
# Adding this rounds to a knot, and leaves the knot's position in the low bits.
_ROUNDER = np.float32(2**23 / _KNOTS_PER_UNIT + LIMIT)
_FIRST_KNOT = (_ROUNDER - np.float32(LIMIT)).view(np.int32)


def knots() -> Floats:
    return np.arange(-LIMIT * _KNOTS_PER_UNIT, LIMIT * _KNOTS_PER_UNIT + 1) / _KNOTS_PER_UNIT


def tangents(values: Floats, slopes: Floats) -> Floats:
    """Each knot's tangent as a complex number, so that one read gives its offset and its slope."""
    return (values - slopes * knots() + 1j * slopes).astype(np.complex64)


def _chunks(*arrays: Floats) -> Iterator[list[Floats]]:
    flat = [array.reshape(-1) for array in arrays]
    for start in range(0, arrays[0].size, _CHUNK):
        yield [each[start : start + _CHUNK] for each in flat]


def scaled_lookup(
    table: Floats, x: Floats, factors: Floats, formula: Callable[[Floats], Floats]
) -> Floats:
    """`factors * f(x)`. `formula` gives f where the table does not reach."""
    result = np.empty(x.shape, np.float32)
    for part, scale, out in _chunks(x, factors, result):
        np.add(part, _ROUNDER, out)
        positions = out.view(np.int32)
        positions -= _FIRST_KNOT
        unsigned = positions.view(np.uint32)
        outside = np.flatnonzero(unsigned >= len(table)) if unsigned.max() >= len(table) else None
        lines = table.take(positions.astype(np.intp), mode="clip")
        np.multiply(lines.imag, part, out)
        out += lines.real
        if outside is not None:
            out[outside] = formula(part[outside])
        out *= scale
    return result
