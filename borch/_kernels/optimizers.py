"""In-place steps of the optimizers, on real arrays of one shape and at least one dimension.

Each keeps PyTorch's order of operations, so that rounding errors grow alike over a long run.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from borch._kernels.products import matrix_product
from borch._kernels.simd import accelerated

Array: TypeAlias = npt.NDArray[Any]

_CHUNK = 32768


def _factor(array: Array, value: float) -> Any:
    """A Python number would be rounded to 16 bits beside a 16-bit array; PyTorch keeps 32."""
    return value if array.itemsize > 2 else np.float32(value)


def _in_chunks(*arrays: Array) -> Sequence[Sequence[Array]]:
    """Matching parts of the arrays, so small that they and their temporaries stay in the cache."""
    size = arrays[0].size
    if size < 2 * _CHUNK or not all(array.flags.c_contiguous for array in arrays):
        return (arrays,)
    flat = [array.reshape(-1) for array in arrays]
    return [[each[start : start + _CHUNK] for each in flat] for start in range(0, size, _CHUNK)]


@accelerated
def scale(target: Array, factor: float) -> None:
    target *= _factor(target, factor)


@accelerated
def add_scaled(target: Array, other: Array, factor: float) -> None:
    if factor == 1:
        target += other
        return
    for part, addend in _in_chunks(target, other):
        part += addend * _factor(target, factor)


@accelerated
def plus_scaled(first: Array, other: Array, factor: float) -> Array:
    total = other * _factor(first, factor)
    total += first
    return total.astype(first.dtype, copy=False)


@accelerated
def add_quotient(target: Array, numerator: Array, denominator: Array, factor: float) -> None:
    quotient = numerator * _factor(target, factor)
    quotient /= denominator
    target += quotient


@accelerated
def blend(average: Array, sample: Array, weight: float) -> None:
    """Move a running average towards `sample`, measuring from whichever end is nearer."""
    gap = sample - average
    if weight < 0.5:
        gap *= _factor(gap, weight)
        average += gap
    else:
        gap *= _factor(gap, 1 - weight)
        np.subtract(sample, gap, out=average)


@accelerated
def blend_square(average: Array, sample: Array, decay: float) -> None:
    average *= _factor(average, decay)
    square = sample * _factor(average, 1 - decay)
    square *= sample
    average += square


@accelerated
def root_plus(squares: Array, eps: float, divisor: float = 1) -> Array:
    root = np.sqrt(squares)
    if divisor != 1:
        root /= _factor(root, divisor)
    root += _factor(root, eps)
    return root


@accelerated
def adam_step(
    weights: Array,
    grad: Array,
    mean: Array,
    square: Array,
    beta1: float,
    beta2: float,
    eps: float,
    divisor: float,
    factor: float,
) -> None:
    for part, sample, means, squares in _in_chunks(weights, grad, mean, square):
        blend(means, sample, 1 - beta1)
        blend_square(squares, sample, beta2)
        add_quotient(part, means, root_plus(squares, eps, divisor), factor)


def root_mean_square(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64)))) if values.size else 0.0


def _to_bfloat16(values: Array) -> Array:
    """Round to bfloat16, ties to even, and keep the result in float32."""
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000).view(np.float32)


def orthogonalized(
    matrix: Array, coefficients: tuple[float, float, float], steps: int, eps: float
) -> Array:
    """Push the singular values towards 1 by Newton-Schulz steps, in bfloat16 as PyTorch does."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T, coefficients, steps, eps).T
    linear, cubic, quintic = coefficients
    x = _to_bfloat16(matrix)
    x = _to_bfloat16(
        x / _to_bfloat16(np.maximum(np.linalg.norm(x, axis=(0, 1), keepdims=True), eps))
    )
    for _ in range(steps):
        gram = _to_bfloat16(matrix_product(x, x.T))
        polynomial = _to_bfloat16(cubic * gram + quintic * matrix_product(gram, gram))
        x = _to_bfloat16(linear * x + matrix_product(polynomial, x))
    return x
