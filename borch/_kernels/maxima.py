"""The largest element of each window, and where it is.

Arrays are (plane, *size). An axis's windows are a table, (tap, place), of positions along it. A
window with fewer taps than the table repeats one, so that padding never has to be stored.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from borch._kernels.indices import as_index
from borch._kernels.patches import Sizes, blocks
from borch._kernels.simd import accelerated

Array = NDArray[Any]

_BLOCK_ELEMENTS = 1 << 16


class Taps(NamedTuple):
    """The windows along one axis, from which any part of their table can be made."""

    starts: Array
    offsets: Array
    first: Array  # each window's first and last position inside the input
    last: Array

    def table(self, places: slice) -> Array:
        positions = self.starts[places] + self.offsets[:, None]
        return np.minimum(np.maximum(positions, self.first[places]), self.last[places])


def _flat_table(tables: Sequence[Array], size: Sizes) -> Array:
    """Combine the axes' tables, after any leading dimensions, into one for the flattened plane."""
    flat = tables[0]
    for table, length in zip(tables[1:], size[1:], strict=True):
        pairs = flat[..., :, None, :, None] * length + table[..., None, :, None, :]
        taps, places = flat.shape[-2] * table.shape[-2], flat.shape[-1] * table.shape[-1]
        flat = pairs.reshape(*pairs.shape[:-4], taps, places)
    return flat


def _winners(candidates: Array, best: Array, countdown: Array, area: int) -> Array:
    """The position of each window's first maximum or last NaN. `countdown` is area - position."""
    positions = area - np.maximum.reduce((candidates == best[:, None]) * countdown, 1)
    if (missing := best != best).any():
        last = np.maximum.reduce((candidates != candidates) * (area - countdown), 1)
        return np.where(missing, last, positions)
    return positions


@accelerated
def table_maxima(planes: Array, table: Array, maxima: Array, positions: Array | None) -> None:
    """Write each flattened plane's maxima over the columns of `table`, and where they are."""
    candidates = planes.take(table, 1, mode="wrap")  # the mode that checks least
    np.maximum.reduce(candidates, 1, out=maxima)
    if positions is not None:
        area = planes.shape[1]
        countdown = (area - table).astype(np.min_scalar_type(area))
        positions[...] = _winners(candidates, maxima, countdown, area)


def window_maxima(planes: Array, axes: Sequence[Taps], locate: bool) -> tuple[Array, Any]:
    """The maxima, and if `locate` their int64 positions in the flattened plane."""
    while len(axes) > 1 and planes.shape[1] == len(axes[0].starts) == 1:  # so that bands can form
        planes, axes = planes[:, 0], axes[1:]
    size, count = planes.shape[1:], tuple([len(axis.starts) for axis in axes])
    area, row = math.prod(size), math.prod(count[1:])
    flat = planes.reshape(len(planes), area)
    maxima = np.empty((len(planes), count[0] * row), planes.dtype)
    positions = np.empty(maxima.shape, np.int64) if locate else None
    limit = max(_BLOCK_ELEMENTS // math.prod([len(axis.offsets) for axis in axes]), 1)
    prepared, inner = None, [axis.table(slice(None)) for axis in axes[1:]]
    for batch, band in blocks(len(planes), count, limit):
        if band != prepared:
            prepared, table = band, _flat_table([axes[0].table(band), *inner], size)
        key = batch, slice(band.start * row, band.stop * row)
        table_maxima(flat[batch], table, maxima[key], None if positions is None else positions[key])
    return maxima, positions


def plane_window_maxima(planes: Array, tables: Sequence[Array]) -> tuple[Array, Array]:
    """Like `window_maxima`, where each plane has its own tables, (plane, tap, place)."""
    area, table = math.prod(planes.shape[1:]), _flat_table(tables, planes.shape[1:])
    candidates = np.take_along_axis(planes.reshape(len(planes), 1, area), table, 2)
    best = np.maximum.reduce(candidates, 1)
    return best, _winners(candidates, best, area - table, area).astype(np.int64)


def _in_all_planes(positions: Array, area: int) -> Array:
    return (as_index(positions) + np.arange(len(positions))[:, None] * area).reshape(-1)


def read_positions(planes: Array, positions: Array) -> Array:
    """Read flattened planes, (plane, area), each at its own row of `positions`."""
    return planes.reshape(-1).take(_in_all_planes(positions, planes.shape[1]))


@accelerated
def write_positions(values: Array, positions: Array, area: int, accumulate: bool) -> Array:
    """Flattened planes of zeros, with `values` at `positions`. Repeats add up, or the last wins."""
    planes = np.zeros(len(values) * area, values.dtype)
    if accumulate:
        np.add.at(planes, _in_all_planes(positions, area), values.reshape(-1))
    else:
        planes[_in_all_planes(positions, area)] = values.reshape(-1)
    return planes
