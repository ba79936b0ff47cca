"""Matrix products and convolution, in both precisions."""

import math

import numpy as np

from simd_checks.harness import agree, once

# isort: split
from borch._kernels import convolution
from borch._kernels.convolution import sharing_pays, spread_patches, sweep
from borch._kernels.patches import Window
from borch._kernels.products import matrix_product


def _dtype(draw):
    return draw.choice([np.float32, np.float32, np.float64])


def check_stacks_and_vectors(draw):
    dtype, stack = _dtype(draw), draw.shape(3, 3)
    rows, depth, columns = draw.size(), draw.size(), draw.size()
    left = draw.choice([(depth,), *[(*draw.broadcastable(stack), rows, depth)] * 4])
    right = draw.choice([(depth,), *[(*draw.broadcastable(stack), depth, columns)] * 4])
    bias = draw.array(columns, dtype=dtype) if len(right) > 1 and draw.random() < 0.5 else None
    agree(matrix_product, draw.array(*left, dtype=dtype), draw.array(*right, dtype=dtype), bias)


def check_sizes_past_a_block(draw):
    dtype, sizes = _dtype(draw), [draw.size(9), draw.size(40), draw.size(9)]
    draw.shuffle(sizes)
    for axis in draw.sample(range(3), draw.choice([1, 1, 1, 2])):
        sizes[axis] = draw.choice([127, 129, 256, 257, 300] + [515, 1030] * (max(sizes) < 99))
    rows, depth, columns = sizes
    left, right = draw.array(rows, depth, dtype=dtype), draw.array(depth, columns, dtype=dtype)
    bias = draw.choice([None, draw.array(columns, dtype=dtype)])
    agree(matrix_product, left, right, bias, scale=math.sqrt(depth))


@once
def check_long_products_stay_accurate(draw):
    tenths = np.full((500_000, 4), 0.1, np.float32)
    for left, right in (
        (tenths[:, 0].copy(), tenths[:, 1]),
        (tenths.T, tenths[:, 1]),
        (tenths.T, tenths),
    ):
        assert np.allclose(agree(matrix_product, left, right, ulps=500), 5000, rtol=5e-5)


def _convolution(draw):
    """A batch, groups, channels and filters in a group, and a window with its sizes and counts."""
    rank = draw.choice([1, 2, 2, 2, 3])
    kernel, stride, dilation = (tuple(draw.size(most) for _ in range(rank)) for most in (3, 3, 2))
    window = Window(kernel, stride, tuple(draw.randint(-1, 3) for _ in range(rank)), dilation)
    widest = (300, 20, 5)[rank - 1]
    size = tuple(
        max(reach - 2 * padding, 1) + draw.size(widest) - 1
        for reach, padding in zip(window.reach(), window.padding, strict=True)
    )
    channels = draw.choice(
        [draw.size(5)] * 5 + [300 // math.prod(kernel) * (math.prod(size) < 50) + 1]
    )
    return draw.size(4), draw.size(2), channels, draw.size(11), window, size, window.places(size)


def check_sweep(draw):
    dtype, (batch, groups, channels, filters, window, size, count) = (
        _dtype(draw),
        _convolution(draw),
    )
    images = draw.array(batch, groups * channels, *size, dtype=dtype)
    weight = draw.array(groups * filters, channels, *window.kernel, dtype=dtype)
    features = draw.array(batch, groups * filters, *count, dtype=dtype)
    bias = draw.choice([None, draw.array(groups * filters, dtype=dtype)])
    partners = draw.choice([(weight, None, bias), (None, features), (weight, features, bias)])
    # Sharing rows skips some products of padding and NaN, as one of PyTorch's two routes does.
    convolution.sharing_pays = (lambda *_: False) if draw.unruly else sharing_pays
    agree(sweep, images, window, groups, count, *partners, ulps=64)


def check_spread(draw):
    dtype, (batch, groups, channels, filters, window, size, count) = (
        _dtype(draw),
        _convolution(draw),
    )
    weight = draw.array(groups * filters, channels, *window.kernel, dtype=dtype)
    features = draw.array(batch, groups * filters, *count, dtype=dtype)
    agree(spread_patches, features, weight, window, groups, size)
