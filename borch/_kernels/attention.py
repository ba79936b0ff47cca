"""Scaled dot-product attention on stacks of matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.products import matrix_product
from borch._kernels.softmax import safe_softmax, softmax_backward

Floats = NDArray[Any]


def attend(
    query: Floats, key: Floats, value: Floats, bias: Floats | None, is_causal: bool, scale: float
) -> tuple[Floats, Floats]:
    """The output, and the weights that the gradient needs. `bias` is added to the scores."""
    scores = matrix_product(query * scale, key.mT)
    if bias is not None:
        scores += bias
    if is_causal:
        np.copyto(scores, -np.inf, where=~np.tri(*scores.shape[-2:], dtype=bool))
    weights = safe_softmax(scores, scores.ndim - 1)
    return matrix_product(weights, value), weights


def attend_backward(
    grad: Floats, query: Floats, key: Floats, value: Floats, weights: Floats, scale: float
) -> tuple[Floats, Floats, Floats]:
    """The gradients of query, key and value."""
    of_scores = softmax_backward(matrix_product(grad * scale, value.mT), weights, weights.ndim - 1)
    return (
        matrix_product(of_scores, key),
        matrix_product(of_scores.mT, query),
        matrix_product(weights.mT, grad),
    )
