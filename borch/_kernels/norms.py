"""p-norms, and the distances between two sets of points."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.products import matrix_product
from borch._kernels.sums import total

_DIFFERENCES_AT_ONCE = 2**18


def p_norm(input: NDArray[Any], dims: tuple[int, ...], keepdim: bool, p: float) -> Any:
    # The norm of one element is its magnitude, which must not overflow on the way.
    single = math.prod([input.shape[dim] for dim in dims]) == 1
    if p == 2 and input.dtype.kind == "f" and not single:
        return np.sqrt(total(input * input, dims, keepdim))
    magnitudes = np.abs(input)
    if p == 0:
        return total((magnitudes != 0).astype(magnitudes.dtype), dims, keepdim)
    if p == 1 or single:
        return total(magnitudes, dims, keepdim)
    if math.isinf(p):
        extreme: Any = np.maximum if p > 0 else np.minimum
        return extreme.reduce(magnitudes, dims, keepdims=keepdim)
    return total(magnitudes**p, dims, keepdim) ** (1 / p)


def _differences(x1: NDArray[Any], x2: NDArray[Any]) -> Iterator[tuple[slice, NDArray[Any]]]:
    """Some rows of `x1` at a time, minus every row of `x2`."""
    step = max(_DIFFERENCES_AT_ONCE // max(x2.size, 1), 1)
    for start in range(0, x1.shape[-2] if x2.size else 0, step):
        rows = slice(start, start + step)
        yield rows, x1[..., rows, None, :] - x2[..., None, :, :]


def distances(x1: NDArray[Any], x2: NDArray[Any], p: float) -> NDArray[Any]:
    """From each row of `x1` to each of `x2`. Both have the same batch."""
    result = np.zeros((*x1.shape[:-1], x2.shape[-2]), x1.dtype)
    for rows, gaps in _differences(x1, x2):
        result[..., rows, :] = p_norm(gaps, (gaps.ndim - 1,), False, p)
    return result


def distances_gradient(
    upstream: NDArray[Any], x1: NDArray[Any], x2: NDArray[Any], lengths: NDArray[Any], p: float
) -> NDArray[Any]:
    """The gradient of `x1`, where `lengths` are the distances."""
    result = np.zeros(x1.shape, x1.dtype)
    for rows, gaps in _differences(x1, x2) if p else ():
        ratios = abs(gaps) / lengths[..., rows, :, None]
        slopes = np.sign(gaps) * (ratios == 1 if math.isinf(p) else ratios ** (p - 1))
        weighted = np.where(gaps == 0, 0, slopes) * upstream[..., rows, :, None]
        result[..., rows, :] = weighted.sum(-2)
    return result


def euclidean_distances(x1: NDArray[Any], x2: NDArray[Any]) -> Any:
    """`distances` for p = 2 as one matrix product: far faster, and less exact for near points."""
    first, second = ((each * each).sum(-1, keepdims=True) for each in (x1, x2))
    left = np.concatenate([-2 * x1, first, np.ones_like(first)], -1)
    right = np.concatenate([x2, np.ones_like(second), second], -1)
    return np.sqrt(np.maximum(matrix_product(left, right.mT), 0))
