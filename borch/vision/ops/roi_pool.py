"""Max pooling over regions of interest."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import borch
from borch._core.tensor import Tensor


def _cells(start: float, end: float, count: int) -> list[slice]:
    first, last = (int(math.copysign(abs(each) + 0.5, each)) for each in (start, end))
    step = np.float32(max(last - first + 1, 1)) / np.float32(count)
    edges = [(math.floor(i * step), math.ceil((i + 1) * step)) for i in range(count)]
    return [slice(max(first + low, 0), max(first + high, 0)) for low, high in edges]


def roi_pool(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
) -> Tensor:
    """Pool each box to one size. Boxes are rows of (image, left, top, right, bottom), or a list by image."""
    height, width = (output_size, output_size) if isinstance(output_size, int) else output_size
    if isinstance(boxes, Tensor):
        regions = [(int(row[0]), row[1:]) for row in boxes]
    else:
        regions = [(image, row) for image, rows in enumerate(boxes) for row in rows]
    pooled = input.new_zeros(len(regions), input.size(1), height, width)
    for index, (image, box) in enumerate(regions):
        left, top, right, bottom = (box * spatial_scale).tolist()
        for y, rows in enumerate(_cells(top, bottom, height)):
            for x, columns in enumerate(_cells(left, right, width)):
                if (cell := input[image, :, rows, columns].flatten(1)).numel():
                    pooled[index, :, y, x] = borch.max(cell, 1).values
    return pooled
