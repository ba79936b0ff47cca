"""The matrix exponential."""

from __future__ import annotations

import numpy as np

from borch._kernels.linalg.lapack import Matrices
from borch._kernels.products import matrix_product

_TERMS = 18  # of the Taylor series: enough for double precision when the norm is at most 1


def matrix_exponential(matrices: Matrices) -> Matrices:
    """Halve each matrix until it is small, sum the series, and square as many times."""
    if matrices.shape[-1] <= 1:
        return np.exp(matrices)
    wide = matrices.astype(np.result_type(matrices.dtype, np.float64))
    norms = abs(wide).sum(-2, keepdims=True).max(-1, keepdims=True)
    halvings = np.maximum(np.frexp(norms)[1], 0)
    wide *= np.where(np.isfinite(norms), 0.5**halvings, np.nan)
    result = identity = np.eye(wide.shape[-1], dtype=wide.dtype)
    for term in range(_TERMS, 0, -1):
        result = identity + matrix_product(wide, result) / term
    for done in range(halvings.max(initial=0)):
        result = np.where(done < halvings, matrix_product(result, result), result)
    return result.astype(matrices.dtype)
