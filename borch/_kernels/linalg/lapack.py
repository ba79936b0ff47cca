"""numpy's LAPACK routines, in the precision of their input.

The functions of `numpy.linalg` convert to double precision, which changes the signs of singular
vectors and eigenvectors from those that PyTorch gives, and they reject a whole stack for one bad
matrix. The generalised ufuncs behind them do neither: a failed result is filled with NaN.
"""

from __future__ import annotations

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.linalg import _umath_linalg
from numpy.typing import NDArray

Matrices: TypeAlias = NDArray[Any]

# For complex64, numpy lacks the first two, and the SVD that it bundles for Pyodide never returns.
_DOUBLE_ONLY = {"eig", "eigvals"}
if sys.platform == "emscripten":
    _DOUBLE_ONLY |= {"svd", "svd_f", "svd_s"}


def lapack(routine: str, results: str, *operands: Matrices) -> Any:
    """`results` has a letter for each: "s" for the operands' type, "r" real, "c" complex."""
    own = operands[0].dtype.char
    codes = {"s": own, "r": own.lower(), "c": own.upper()}
    if own == "F" and routine in _DOUBLE_ONLY:
        found = lapack(routine, results, operands[0].astype("D"))
        if len(results) == 1:
            return found.astype(codes[results])
        return [each.astype(codes[kind]) for each, kind in zip(found, results, strict=True)]
    signature = f"{own * len(operands)}->{''.join(codes[each] for each in results)}"
    if not hasattr(_umath_linalg, routine):  # numpy 2.0 has an SVD for wide and one for tall
        rows, columns = operands[0].shape[-2:]
        routine = routine.replace("svd", "svd_m" if rows < columns else "svd_n")
    return getattr(_umath_linalg, routine)(*operands, signature=signature)


def adjoint(matrices: Matrices) -> Matrices:
    return matrices.mT.conj() if matrices.dtype.kind == "c" else matrices.mT


def by_columns(matrices: Matrices) -> Matrices:
    """The same values, with each matrix stored column by column as LAPACK leaves it."""
    return np.ascontiguousarray(matrices.mT).mT


def diagonal(matrices: Matrices) -> Matrices:
    return matrices.diagonal(0, -2, -1)


def first_failure(failed: NDArray[np.bool_]) -> NDArray[np.int32]:
    """The `info` of a row of flags, one for each step."""
    if not failed.any():
        return np.zeros(failed.shape[:-1], np.int32)
    return np.where(failed.any(-1), failed.argmax(-1) + 1, 0).astype(np.int32)
