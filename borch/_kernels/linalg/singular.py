"""The singular value decomposition, and the ranks and pseudo-inverses that it gives."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._kernels.linalg.lapack import Matrices, adjoint, lapack
from borch._kernels.products import matrix_product

_WIDEST_SIGN_MATCHED = 64


def _match_signs(matrices: Matrices, left: Matrices, right: Matrices) -> None:
    """Give the vectors of a small wide matrix the signs that PyTorch prints.

    numpy's LAPACK starts with an LQ factorisation from 11/6 columns a row, and PyTorch's from about
    17. Padding with zeros sends numpy's down the other route.
    """
    *batch, rows, columns = matrices.shape
    if rows < 2 or not rows * 11 // 6 <= columns <= min(17 * rows, _WIDEST_SIGN_MATCHED):
        return
    width = max(columns, 4)
    padded = np.zeros((*batch, (width + 1) * 6 // 11 + 1, width), matrices.dtype)
    padded[..., :rows, :columns] = matrices
    guide = lapack("svd_f", "srs", padded)[2][..., : right.shape[-2], :columns]
    signs = np.where((guide * right).sum(-1) < 0, -1, 1)
    left *= signs[..., None, :rows]
    right *= signs[..., None]


def _finite(matrices: Matrices) -> tuple[Matrices, Any]:
    """LAPACK may never return from an infinity. Gives safe matrices, and which were replaced."""
    bad: Any = ~np.isfinite(matrices).all((-2, -1))
    return np.where(bad[..., None, None], 0, matrices) if bad.any() else matrices, bad


def singular_values(matrices: Matrices) -> Any:
    matrices, bad = _finite(matrices)
    values = lapack("svd", "r", matrices)
    values[bad] = np.nan
    return values


def singular_decomposition(matrices: Matrices, full: bool) -> tuple[Matrices, Any, Matrices]:
    matrices, bad = _finite(matrices)
    left, values, right = lapack("svd_f" if full else "svd_s", "srs", matrices)
    if matrices.dtype.kind == "f":
        _match_signs(matrices, left, right)
    left[bad] = values[bad] = right[bad] = np.nan
    return left, values, right


def significant(values: Any, matrices: Matrices, atol: Any, rtol: Any) -> Any:
    """Which singular values or eigenvalues count as nonzero. A tolerance may be None."""
    sizes, atol = abs(values), np.asarray(0.0 if atol is None else atol, np.float64)
    if rtol is None:
        rtol = np.where(atol > 0, 0, float(np.finfo(values.dtype).eps) * max(matrices.shape[-2:]))
    limit = np.maximum(atol, np.asarray(rtol, np.float64) * sizes.max(-1, initial=0))
    return sizes > limit[..., None]


def inverse_from(left: Matrices, values: Any, right: Matrices, kept: Any) -> Any:
    """The pseudo-inverse of `left @ diag(values) @ right`, using the `kept` values."""
    weights = np.where(kept, 1 / values, 0)[..., None, :]
    return matrix_product(adjoint(right) * weights, adjoint(left))
