"""Scaled dot-product attention on stacks of matrices. `half` is as for `softmax.rounded`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.masks import fill_where
from borch._kernels.products import matrix_product
from borch._kernels.softmax import rounded, safe_softmax
from borch._kernels.sums import total
from borch._kernels.ufuncs import add, multiply, subtract

Floats = NDArray[Any]


def later_keys(queries: int, keys: int) -> NDArray[np.bool_]:
    """True where a key comes after a query, which causal attention forbids."""
    return np.arange(keys) > np.arange(queries)[:, None]


def attend(
    query: Floats,
    key: Floats,
    value: Floats,
    bias: Floats | None,
    is_causal: bool,
    scale: float,
    half: Any,
) -> tuple[Floats, Floats]:
    """The output, and the weights that the gradient needs. `bias` is added to the scores."""
    scores = matrix_product(multiply(query, scale), key.mT)
    if bias is not None:
        add(scores, bias, scores)
    if is_causal:
        fill_where(later_keys(*scores.shape[-2:]), scores, -np.inf)
    if half is None:
        weights = safe_softmax(scores, scores.ndim - 1)
        return matrix_product(weights, value), weights
    # A row that is all -inf gets a finite peak and a sum of 1, and so weights of zero.
    scores -= np.maximum.reduce(scores, -1, keepdims=True, initial=np.finfo(scores.dtype).min)
    weights = np.exp(scores, out=scores)
    sums = np.maximum(np.add.reduce(weights, -1, keepdims=True), 1)
    output = matrix_product(rounded(weights, half), value)
    output /= sums
    weights /= sums
    return output, weights


def attend_backward(
    grad: Floats,
    query: Floats,
    key: Floats,
    value: Floats,
    output: Floats,
    weights: Floats,
    scale: float,
    half: Any,
) -> tuple[Floats, Floats, Floats]:
    """The gradients of query, key and value."""
    of_scores = matrix_product(grad, value.mT)
    subtract(of_scores, total(multiply(grad, output), (grad.ndim - 1,), True), of_scores)
    multiply(of_scores, weights, of_scores)
    of_scores = rounded(of_scores, half)
    return (
        multiply(matrix_product(of_scores, key), scale),
        multiply(matrix_product(of_scores.mT, query), scale),
        matrix_product(rounded(weights, half).mT, grad),
    )
