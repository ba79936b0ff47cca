"""A sweep whose window moves along the first axis one row at a time.

Its patches then repeat each row once for every tap of that axis. Here they are copied only once:
those taps act as further filters, whose features are then added up, each shifted by its rows.
That copies less, and gives BLAS a squarer product.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.patches import Sizes, Window, block_columns, blocks, overlap, patches_of
from borch._kernels.products import matrix_product

Array = NDArray[Any]
Shift = tuple[slice, slice]  # some of a band's rows, and the input rows that one tap reads for them


def sharing_pays(images: Array, filters: int, window: Window, groups: int) -> bool:
    """The additions that it needs must cost less than the copies that it saves."""
    if groups > 1 or images.ndim < 4 or window.stride[0] > 1 or window.kernel[0] == 1:
        return False
    depth = images.shape[1] * math.prod(window.kernel[1:])
    return filters <= depth and images.itemsize >= 4 and window.reach()[0] <= images.shape[2]


def _add_taps(band: Array, by_tap: Array, shifts: list[Shift], bias: Array | None) -> None:
    """Set `band`, (filter, batch, row, ...), to the sum of its taps' shifted features."""
    parts = [(band[:, :, to], by_tap[tap, :, :, read]) for tap, (to, read) in enumerate(shifts)]
    whole = next((tap for tap, (part, _) in enumerate(parts) if part.shape == band.shape), None)
    start: Any = 0 if bias is None else bias.reshape((-1,) + (1,) * (band.ndim - 1))
    if whole is None:
        band[...] = start
    elif bias is None:
        band[...] = parts.pop(whole)[1]
    else:
        np.add(parts.pop(whole)[1], start, band)
    for part, features in parts:
        part += features


def _shifted_copies(band: Array, shifts: list[Shift], rows: int) -> Array:
    """The transpose of `_add_taps`."""
    by_tap = np.empty((len(shifts), *band.shape[:2], rows, *band.shape[3:]), band.dtype)
    for copy, (to, read) in zip(by_tap, shifts, strict=True):
        copy[:, :, : read.start or 0] = copy[:, :, read.stop :] = 0
        copy[:, :, read] = band[:, :, to]
    return by_tap


def sweep_sharing_rows(
    images: Array,
    window: Window,
    count: Sizes,
    filters: int,
    weight: Array | None,
    features: Array | None,
    bias: Array | None,
) -> tuple[Any, Any]:
    """`convolution.sweep` for one group."""
    taps, padding, dilation = window.kernel[0], window.padding[0], window.dilation[0]
    in_row = window._replace(kernel=(1, *window.kernel[1:]), padding=(0, *window.padding[1:]))
    depth, height = images.shape[1] * math.prod(in_row.kernel), taps * filters
    convolved = matched = None
    if weight is not None:
        weight = np.moveaxis(weight, 2, 0).reshape(height, depth)
        convolved = np.empty((len(images), filters, *count), images.dtype)
    if features is not None:
        matched = np.zeros((height, depth), images.dtype)
    # A band reads rows beyond its own, which would be most of the work if it were thin.
    fewest = 4 * (taps - 1) * dilation * math.prod(count[1:])
    limit = max(block_columns(depth + height, images.itemsize), fewest)
    for batch, band in blocks(len(images), count, limit):
        top, length = band.start - padding, band.stop - band.start
        first = max(top, 0)
        slab = images[batch, :, first : max(top + length + (taps - 1) * dilation, 0)]
        rows = slab.shape[2]
        shifts = [overlap(top - first + tap * dilation, 1, length, rows) for tap in range(taps)]
        shape = (len(slab), rows, *count[1:])
        columns = patches_of(slab, in_row, shape[1:]).reshape(depth, math.prod(shape))
        if weight is not None and convolved is not None:
            by_tap = matrix_product(weight, columns).reshape(taps, filters, *shape)
            _add_taps(convolved[batch, :, band].swapaxes(0, 1), by_tap, shifts, bias)
        if features is not None:
            by_tap = _shifted_copies(features[batch, :, band].swapaxes(0, 1), shifts, rows)
            matched += matrix_product(by_tap.reshape(height, columns.shape[1]), columns.T)
    if matched is not None:
        by_tap = matched.reshape(taps, filters, images.shape[1], *window.kernel[1:])
        matched = np.ascontiguousarray(np.moveaxis(by_tap, 0, 2))
    return convolved, matched
