"""The patches under a sliding window: copying them out of images, and summing them back.

Images are (batch, channel, *size), and patches are (channel, *kernel, batch, *count). numpy copies
short runs slowly, so only the last axis is spread out row by row. The other axes then repeat whole
blocks of those rows.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Sizes = tuple[int, ...]
_Key = tuple[int | slice, ...]


class Window(NamedTuple):
    """A sliding window, with one number per spatial axis in each field."""

    kernel: Sizes
    stride: Sizes
    padding: Sizes
    dilation: Sizes

    def axes(self, size: Sizes) -> Iterator[tuple[int, int, int, int, int]]:
        """Each axis's length, kernel, stride, padding and dilation."""
        return zip(size, *self, strict=True)

    def reach(self) -> Sizes:
        """How far the window extends, gaps included."""
        return tuple([d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation, strict=True)])

    def count(self, size: Sizes) -> Sizes:
        """How many places the window has along each axis."""
        return tuple([(n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in self.axes(size)])

    def from_row(self, row: int) -> Window:
        """The window whose first place along the first axis is this one's place `row`."""
        if not row:
            return self
        return self._replace(padding=(self.padding[0] - row * self.stride[0], *self.padding[1:]))


def blocks(batch: int, count: Sizes, limit: int) -> Iterator[tuple[slice, slice]]:
    """Cut a batch into whole images or bands of rows, with about `limit` places in each block."""
    places = math.prod(count)
    if not places:
        return
    band = math.ceil(count[0] / math.ceil(places / limit))
    step = max(limit // places, 1)
    for row in range(0, count[0], band):
        for first in range(0, batch, step):
            yield slice(first, first + step), slice(row, min(row + band, count[0]))


def _overlap(start: int, step: int, count: int, size: int) -> tuple[slice, slice]:
    """Which of `count` evenly spaced places lie in `range(size)`, and where they lie."""
    first = max(-(start // step), 0)
    stop = min((size - 1 - start) // step + 1, count)
    if stop <= first:
        return slice(0), slice(0)
    return slice(first, stop), slice(start + first * step, start + (stop - 1) * step + 1, step)


@functools.lru_cache(maxsize=256)
def _row_plan(window: Window, size: Sizes, count: Sizes) -> tuple[Sizes, list[tuple[_Key, _Key]]]:
    """The padded size of the leading axes, and per last-axis tap its keys into rows and images."""
    leading = list(zip(count, window.stride, window.reach(), strict=True))[:-1]
    spans = tuple([(places - 1) * stride + reach for places, stride, reach in leading])
    inside = [_overlap(-window.padding[i], 1, span, size[i]) for i, span in enumerate(spans)]
    everything, moves = slice(None), []
    for tap in range(window.kernel[-1]):
        start = tap * window.dilation[-1] - window.padding[-1]
        last = _overlap(start, window.stride[-1], count[-1], size[-1])
        in_rows, in_images = zip(*inside, last, strict=True)
        moves.append(
            ((everything, tap, everything, *in_rows), (everything, everything, *in_images))
        )
    return spans, moves


def _as_patches(rows: NDArray[Any], window: Window, count: Sizes) -> NDArray[Any]:
    """View rows, (channel, last-axis tap, batch, *spans, last count), as overlapping patches."""
    channel, tap, image, *leading, column = rows.strides
    taps = [step * d for step, d in zip(leading, window.dilation, strict=False)]
    places = [step * s for step, s in zip(leading, window.stride, strict=False)]
    shape = (len(rows), *window.kernel, rows.shape[2], *count)
    if not rows.size:
        return np.empty(shape, rows.dtype)
    return np.ndarray(shape, rows.dtype, rows, 0, (channel, *taps, tap, image, *places, column))


def patches_of(images: NDArray[Any], window: Window, count: Sizes) -> NDArray[Any]:
    """The patches at the first `count` places, with zeros for the padding. They may overlap."""
    spans, moves = _row_plan(window, images.shape[2:], count)
    by_channel = images.swapaxes(0, 1)
    rows = np.zeros((len(by_channel), len(moves), len(images), *spans, count[-1]), images.dtype)
    for in_rows, in_images in moves:
        rows[in_rows] = by_channel[in_images]
    return _as_patches(rows, window, count)


def add_patches(images: NDArray[Any], window: Window, patches: NDArray[Any]) -> None:
    """Add each patch to its place in `images`. What falls on the padding is dropped."""
    count = patches.shape[2 + len(window.kernel) :]
    spans, moves = _row_plan(window, images.shape[2:], count)
    by_channel = images.swapaxes(0, 1)
    rows = np.zeros((len(by_channel), len(moves), len(images), *spans, count[-1]), images.dtype)
    targets = _as_patches(rows, window, count)
    for tap in np.ndindex(window.kernel[:-1]):
        target = targets[(slice(None), *tap)]
        target += patches[(slice(None), *tap)]
    for in_rows, in_images in moves:
        target = by_channel[in_images]
        target += rows[in_rows]
