"""The patches under a sliding window: copying them out of images, and summing them back.

Images are (batch, channel, *size), and patches are (channel, *kernel, batch, *count). numpy copies
short runs slowly, so only the last axis is spread out row by row. The other axes then repeat whole
blocks of those rows.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Sizes = tuple[int, ...]
_Key = tuple[Any, ...]

_ALL = slice(None)

# A block's patches should stay in the processor's cache, but a product with few columns would
# spend its time on reading the weights.
_BLOCK_BYTES = 1 << 20
_FEWEST_COLUMNS = 768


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

    def places(self, size: Sizes) -> Sizes:
        """How many places the window has along each axis."""
        return tuple([(n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in self.axes(size)])

    def from_row(self, row: int) -> Window:
        """The window whose first place along the first axis is this one's place `row`."""
        if not row:
            return self
        return self._replace(padding=(self.padding[0] - row * self.stride[0], *self.padding[1:]))


def rounds_each_sum(array: NDArray[Any]) -> bool:
    """Whether the array is in half precision, where the order of additions shows in the result."""
    return array.itemsize == 2 and array.dtype.kind in "fV"


def block_columns(height: int, itemsize: int) -> int:
    """How many places a block should have, if each takes `height` elements."""
    return max(_BLOCK_BYTES // (height * itemsize), _FEWEST_COLUMNS)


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


def overlap(start: int, step: int, count: int, size: int) -> tuple[slice, slice]:
    """Which of `count` evenly spaced places lie in `range(size)`, and where they lie."""
    first = max(-(start // step), 0)
    stop = min((size - 1 - start) // step + 1, count)
    if stop <= first:
        return slice(0), slice(0)
    return slice(first, stop), slice(start + first * step, start + (stop - 1) * step + 1, step)


@functools.lru_cache(maxsize=256)
def _moves(
    window: Window, size: Sizes, places: int, leading: tuple[tuple[int, int, int], ...]
) -> list[tuple[_Key, _Key]]:
    """Per tap of the last axis, the matching keys into rows and into (channel, batch, *size).

    leading: for each other axis, the start, step and number of the padded positions in the rows.
    """
    axes = zip(leading, window.padding, size, strict=False)
    inside = [overlap(start - pad, step, span, length) for (start, step, span), pad, length in axes]
    moves: list[tuple[_Key, _Key]] = []
    for tap in range(window.kernel[-1]):
        start = tap * window.dilation[-1] - window.padding[-1]
        last = overlap(start, window.stride[-1], places, size[-1])
        in_rows, in_images = zip(*inside, last, strict=True)
        moves.append(((_ALL, tap, _ALL, *in_rows), (_ALL, _ALL, *in_images)))
    return moves


def _blank_rows(images: NDArray[Any], window: Window, spans: Sizes, places: int) -> NDArray[Any]:
    """Zeros of (channel, tap of the last axis, batch, *spans, places along the last axis)."""
    return np.zeros((images.shape[1], window.kernel[-1], len(images), *spans, places), images.dtype)


def _copy_shifted_planes(rows: NDArray[Any], source: NDArray[Any], shift: int) -> None:
    """`rows[..., x] = source[..., x + shift]`, or 0. Each plane is one long run, and not many."""
    width, area = rows.shape[-1], math.prod(rows.shape[-2:])
    if abs(shift) < width:
        target, planes = (each.reshape(*each.shape[:-2], area) for each in (rows, source))
        left, right = max(-shift, 0), max(shift, 0)
        target[..., left : area - right] = planes[..., right : area - left]
        for column in (*range(left), *range(width - right, width)):
            rows[..., column] = 0


def patches_of(images: NDArray[Any], window: Window, count: Sizes) -> NDArray[Any]:
    """The patches at the first `count` places, with zeros for the padding. They may overlap."""
    shape = (images.shape[1], *window.kernel, len(images), *count)
    if 0 in shape:
        return np.empty(shape, images.dtype)
    axes = zip(count[:-1], window.stride, window.reach(), strict=False)
    spans = tuple([(places - 1) * stride + reach for places, stride, reach in axes])
    rows, by_channel = _blank_rows(images, window, spans, count[-1]), images.swapaxes(0, 1)
    leading = tuple([(0, 1, span) for span in spans])
    keeps_width = bool(spans) and window.stride[-1] == 1 and count[-1] == images.shape[-1]
    for in_rows, in_images in _moves(window, images.shape[2:], count[-1], leading):
        if keeps_width:
            shift = in_rows[1] * window.dilation[-1] - window.padding[-1]
            _copy_shifted_planes(rows[in_rows[:-1]], by_channel[in_images[:-1]], shift)
        else:
            rows[in_rows] = by_channel[in_images]
    channel, tap, image, *steps, column = rows.strides
    taps, places = map(mul, steps, window.dilation), map(mul, steps, window.stride)
    return np.ndarray(shape, rows.dtype, rows, 0, (channel, *taps, tap, image, *places, column))


@functools.lru_cache(maxsize=256)
def _phases(window: Window, singly: bool) -> list[tuple[Sizes, list[tuple[_Key, Sizes]]]]:
    """Each leading tap's key into patches and offset in whole strides, grouped by the remainder."""
    groups: dict[Sizes, tuple[Sizes, list[tuple[_Key, Sizes]]]] = {}
    for tap in np.ndindex(window.kernel[:-1]):
        parts = list(map(divmod, map(mul, tap, window.dilation), window.stride))
        shifts, phase = (tuple([pair[i] for pair in parts]) for i in (0, 1))
        groups.setdefault(tap if singly else phase, (phase, []))[1].append(((_ALL, *tap), shifts))
    return list(groups.values())


def add_patches(images: NDArray[Any], window: Window, patches: NDArray[Any]) -> None:
    """Add each patch to its place in `images`. What falls on the padding is dropped."""
    *count, places = patches.shape[2 + len(window.kernel) :]
    by_channel = images.swapaxes(0, 1)
    # Taps that land on the same rows of a strided image are first summed without the gaps.
    for phase, taps in _phases(window, rounds_each_sum(images)):
        spans = tuple(map(add, count, taps[-1][1]))
        if len(taps) == 1 and not any(taps[0][1]):
            rows = patches[taps[0][0]]
        else:
            rows = _blank_rows(images, window, spans, places)
            for tap, shifts in taps:
                shifted: _Key = (..., *map(slice, shifts, map(add, shifts, count)), _ALL)
                target = rows[shifted]
                if tap is taps[0][0]:
                    target[...] = patches[tap]
                else:
                    target += patches[tap]
        leading = tuple(zip(phase, window.stride, spans, strict=False))
        for in_rows, in_images in _moves(window, images.shape[2:], places, leading):
            target = by_channel[in_images]
            target += rows[in_rows]
