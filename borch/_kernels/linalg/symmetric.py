"""The Cholesky and LDL factors of symmetric and Hermitian matrices, from their lower triangles."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.linalg.elimination import pivot_size
from borch._kernels.linalg.lapack import Matrices, diagonal, lapack
from borch._kernels.products import matrix_product

_GROWTH_BOUND = (1 + math.sqrt(17)) / 8  # Bunch and Kaufman's alpha


def cholesky_factor(matrices: Matrices) -> tuple[Matrices, NDArray[np.int32]]:
    """The lower factor and `info`. A factor that fails is left as far as it got."""
    factor = lapack("cholesky_lo", "s", matrices)
    info = np.zeros(matrices.shape[:-2], np.int32)
    if not np.isnan(diagonal(factor)).any():
        return factor, info
    factor = np.tril(matrices)
    for k in range(matrices.shape[-1]):
        column = factor[..., k:, k]
        rest = column - (factor[..., k:, :k] * factor[..., k, None, :k].conj()).sum(-1)
        pivot, going = rest[..., 0].real, info == 0
        info[going & ~(pivot > 0)] = k + 1
        column[..., 0] = np.where(going, pivot, column[..., 0])
        np.copyto(column, rest / np.sqrt(pivot)[..., None], where=(info == 0)[..., None])
    return factor, info


def _flipped(matrix: Matrices, hermitian: bool) -> Matrices:
    return matrix.T.conj() if hermitian else matrix.T


def _choose_pivot(rest: Matrices) -> tuple[int, int]:
    """The width of the next diagonal block, and the row that is swapped with its last."""
    sizes = pivot_size(rest[:, 0])
    if len(rest) == 1 or not sizes[0] < _GROWTH_BOUND * sizes[1:].max():
        return 1, 0
    row = 1 + int(sizes[1:].argmax())
    along = pivot_size(rest[row])
    largest = np.delete(along, row).max()
    if sizes[0] >= _GROWTH_BOUND * sizes[row] * (sizes[row] / largest):
        return 1, 0
    return (1 if along[row] >= _GROWTH_BOUND * largest else 2), row


def _block_inverse(block: Matrices) -> Any:
    return 1 / block if len(block) == 1 else lapack("inv", "s", block)


def _factor_one(matrix: Matrices, pivots: NDArray[np.int32], hermitian: bool) -> int:
    """Factor a full symmetric matrix in place, and return `info`."""
    k = info = 0
    while k < len(matrix):
        rest = matrix[k:, k:]
        width, row = _choose_pivot(rest)
        pair = [width - 1, row]
        rest[pair] = rest[pair[::-1]]
        rest[:, pair] = rest[:, pair[::-1]]
        pivots[k : k + width] = (k + row + 1) * (1 if width == 1 else -1)
        if width == 1 and not abs(rest[0, 0]) > 0:
            info = info or k + 1
        else:
            below = rest[width:, :width]
            multipliers = matrix_product(below, _block_inverse(rest[:width, :width]))
            rest[width:, width:] -= matrix_product(multipliers, _flipped(below, hermitian))
            below[...] = multipliers
        k += width
    return info


def _completed(lower: Matrices, hermitian: bool) -> Matrices:
    full = np.tril(lower) + _flipped(np.tril(lower, -1), hermitian)
    if hermitian:
        np.fill_diagonal(full, diagonal(lower).real)
    return full


def ldl_factors(matrices: Matrices, hermitian: bool) -> tuple[Matrices, Any, Any]:
    """L and D in LAPACK's packed form, the pivots and `info`.

    Each matrix chooses its own blocks of one or two rows, so they are factored one by one.
    """
    factors = np.empty(matrices.shape, matrices.dtype)
    pivots, info = np.zeros(matrices.shape[:-1], np.int32), np.zeros(matrices.shape[:-2], np.int32)
    for index in np.ndindex(info.shape):
        factors[index] = _completed(matrices[index], hermitian)
        info[index] = _factor_one(factors[index], pivots[index], hermitian)
    return np.tril(factors), pivots, info


def _solve_one(factors: Matrices, pivots: list[int], values: Matrices, hermitian: bool) -> None:
    steps, k = [], 0
    while k < len(pivots):
        stop = min(k + 1 + (pivots[k] < 0), len(pivots))
        steps.append((slice(k, stop), stop, [stop - 1, abs(pivots[k]) - 1]))
        k = stop
    for block, stop, pair in steps:
        values[pair] = values[pair[::-1]]
        values[stop:] -= matrix_product(factors[stop:, block], values[block])
        values[block] = _block_inverse(_completed(factors[block, block], hermitian)) @ values[block]
    for block, stop, pair in reversed(steps):
        values[block] -= matrix_product(_flipped(factors[stop:, block], hermitian), values[stop:])
        values[pair] = values[pair[::-1]]


def ldl_solution(factors: Matrices, pivots: Any, right: Matrices, hermitian: bool) -> Matrices:
    batch = np.broadcast_shapes(factors.shape[:-2], right.shape[:-2])
    values = np.broadcast_to(right, batch + right.shape[-2:]).copy()
    factors = np.broadcast_to(factors, batch + factors.shape[-2:])
    pivots = np.broadcast_to(pivots, factors.shape[:-1])
    for index in np.ndindex(batch):
        _solve_one(factors[index], pivots[index].tolist(), values[index], hermitian)
    return values
