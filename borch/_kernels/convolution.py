"""Convolution in any number of dimensions, as matrix products with blocks of patches.

The window slides over `images`, (batch, channel, *size), and gives `features`, (batch, filter,
*count). `weight` is (filter, channel / groups, *kernel). Nothing here conjugates.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.patches import Sizes, Window, add_patches, block_columns, blocks, patches_of
from borch._kernels.products import matrix_product
from borch._kernels.shared_rows import sharing_pays, sweep_sharing_rows
from borch._kernels.simd import accelerated

Array = NDArray[Any]


def _blocks(
    images: Array, filters: int, window: Window, count: Sizes
) -> Iterator[tuple[Array, Window, Sizes, tuple[slice, ...]]]:
    """Each block's images, window and count, and its key into the features."""
    height = images.shape[1] * math.prod(window.kernel) + filters
    for batch, band in blocks(len(images), count, block_columns(height, images.itemsize)):
        places = (band.stop - band.start, *count[1:])
        yield images[batch], window.from_row(band.start), places, (batch, slice(None), band)


def _as_matrices(features: Array, groups: int) -> Array:
    """(group, filter, place), where the places run through the whole batch."""
    return features.swapaxes(0, 1).reshape(groups, features.shape[1] // groups, -1)


def _per_channel(bias: Array, ndim: int) -> Array:
    return bias.reshape((-1,) + (1,) * (ndim - 2))


@accelerated
def sweep(
    images: Array,
    window: Window,
    groups: int,
    count: Sizes,
    weight: Array | None = None,
    features: Array | None = None,
    bias: Array | None = None,
) -> tuple[Any, Any]:
    """Multiply the patches by `weight` to get features, and by `features` to get a weight.

    Either may be left out, and then its result is None. Asking for both copies the patches once.
    """
    filters = len(weight) if weight is not None else features.shape[1]  # type: ignore[union-attr]
    if sharing_pays(images, filters, window, groups):
        return sweep_sharing_rows(images, window, count, filters, weight, features, bias)
    channels = images.shape[1] // groups
    depth = channels * math.prod(window.kernel)
    convolved = matched = None
    if weight is not None:
        weight = weight.reshape(groups, filters // groups, depth)
        convolved = np.empty((len(images), filters, *count), images.dtype)
    if features is not None:
        matched = np.zeros((groups, depth, filters // groups), images.dtype)
    for block, shifted, places, key in _blocks(images, filters, window, count):
        width = len(block) * math.prod(places)
        patches = np.ascontiguousarray(patches_of(block, shifted, places))
        columns = patches.reshape(groups, depth, width)
        if weight is not None and convolved is not None:
            product = matrix_product(weight, columns).reshape(filters, len(block), *places)
            if bias is None:
                convolved[key] = product.swapaxes(0, 1)
            else:
                np.add(product.swapaxes(0, 1), _per_channel(bias, images.ndim), convolved[key])
        if features is not None:
            matched += matrix_product(columns, _as_matrices(features[key], groups).mT)
    if matched is not None:
        matched = matched.mT.reshape(filters, channels, *window.kernel)
    return convolved, matched


def _mirrored_weight(weight: Array, groups: int) -> Array:
    """Swap filters and channels within each group, and reverse the kernel."""
    filters, channels, *kernel = weight.shape
    grouped = weight.reshape(groups, filters // groups, channels, math.prod(kernel))
    return grouped[..., ::-1].swapaxes(1, 2).reshape(groups * channels, filters // groups, *kernel)


def _mirrored_window(window: Window) -> Window:
    pairs = zip(window.reach(), window.padding, strict=True)
    return window._replace(padding=tuple([reach - 1 - padding for reach, padding in pairs]))


def _mirroring_pays(features: Array, weight: Array, window: Window, groups: int) -> bool:
    """At stride 1, spreading is a convolution with the mirrored weight, which saves the sums.

    That is faster unless the features' patches are much larger, or mirroring itself dominates.
    """
    filters, channels = len(weight) // groups, weight.shape[1]
    many_places = features.size >= 8 * len(weight) * filters
    return max(window.stride) == 1 and filters <= 2 * channels and many_places


@accelerated
def spread_patches(
    features: Array, weight: Array, window: Window, groups: int, size: Sizes
) -> Array:
    """`spread` by making each feature's patch, and adding it to the images."""
    dtype = features.dtype
    if dtype == np.float16:  # PyTorch multiplies these in single precision, but adds them in half
        features, weight = features.astype(np.float32), weight.astype(np.float32)
    filters, channels = len(weight), weight.shape[1] * groups
    images = np.zeros((len(features), channels, *size), dtype)
    matrices = weight.reshape(groups, filters // groups, weight.size // filters).mT
    # With one filter a group the product is an outer one, for which numpy does not use BLAS.
    multiply: Any = np.multiply if filters == groups else matrix_product
    for block, shifted, places, key in _blocks(images, filters, window, features.shape[2:]):
        columns = multiply(matrices, _as_matrices(features[key], groups)).astype(dtype, copy=False)
        add_patches(block, shifted, columns.reshape(channels, *window.kernel, len(block), *places))
    return images


def spread(
    features: Array,
    weight: Array,
    window: Window,
    groups: int,
    size: Sizes,
    bias: Array | None = None,
) -> Any:
    """The transposed convolution: images to which every feature has added its filter."""
    if features.dtype != np.float16 and _mirroring_pays(features, weight, window, groups):
        mirrored = _mirrored_weight(weight, groups)
        return sweep(features, _mirrored_window(window), groups, size, mirrored, None, bias)[0]
    images = spread_patches(features, weight, window, groups, size)
    if bias is not None:
        images += _per_channel(bias, images.ndim)
    return images


def gradients(
    grad: Array, images: Array, weight: Array, window: Window, groups: int, needs: tuple[bool, ...]
) -> tuple[Any, Any]:
    """The gradients of a convolution's images and weight, or None where `needs` is false."""
    size = images.shape[2:]
    if needs[0] and needs[1] and _mirroring_pays(grad, weight, window, groups):
        mirrored = _mirrored_weight(weight, groups)
        of_images, of_weight = sweep(grad, _mirrored_window(window), groups, size, mirrored, images)
        return of_images, _mirrored_weight(of_weight, groups)
    return (
        spread(grad, weight, window, groups, size) if needs[0] else None,
        sweep(images, window, groups, grad.shape[2:], None, grad)[1] if needs[1] else None,
    )
