"""Forward rules where PyTorch's is not the transpose of its backward rule.

These ops assume a symmetric matrix. Backward symmetrises its answer, and forward mode takes the
tangent as it comes. For a symmetric tangent the two agree.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from borch._core.tensor import Tensor


def _cholesky(tangent: Tensor, args: tuple[Any, ...], result: Any) -> list[Any]:
    _, upper, name = args
    if name == "cholesky":  # the older function has only its backward rule
        tangent = (tangent + tangent.mH) / 2
    lower = result[0].mH if upper else result[0]
    inverse = lower.inverse()
    core = inverse @ tangent @ inverse.mH
    moved = lower @ (core.tril() + core.tril(-1)) / 2
    return [moved.mH if upper else moved]


def _eigh(tangent: Tensor, args: tuple[Any, ...], result: Any) -> list[Any]:
    values, vectors = result
    core = vectors.mH @ tangent @ vectors
    on_diagonal = values.new_ones(values.shape[-1:]).diag().bool()
    gaps = (values.unsqueeze(-2) - values.unsqueeze(-1)).masked_fill(on_diagonal, 1)
    return [core.diagonal(0, -2, -1).real, vectors @ (core / gaps).masked_fill(on_diagonal, 0)]


# By the name of the recorded step. Each takes the tangent of the first argument.
OWN_RULES: dict[str | None, Callable[[Tensor, tuple[Any, ...], Any], list[Any]]] = {
    "LinalgCholeskyExBackward0": _cholesky,
    "LinalgEighBackward0": _eigh,
}
