"""Linear and bilinear maps."""

from __future__ import annotations

from borch._core.public import namespaced
from borch._core.tensor import Tensor
from borch._ops import matmul
from borch._ops.nn.bilinear import bilinear

__all__ = ["bilinear", "linear"]


@namespaced(out="exact")
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, where `weight` has shape (out_features, in_features)."""
    return matmul.linear(input, weight, bias)
