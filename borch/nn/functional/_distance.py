"""Lengths, distances and angles of vectors."""

from __future__ import annotations

from typing import Any

from borch._core.public import FUNCTIONS
from borch._core.shapes import Ints
from borch._core.tensor import Tensor
from borch._ops.nn.distances import cosine_similarity, pairwise_distance, pdist
from borch.nn.functional._calls import noted

__all__ = ["cosine_similarity", "normalize", "pairwise_distance", "pdist"]


@noted
def normalize(
    input: Tensor, p: float = 2.0, dim: Ints = 1, eps: float = 1e-12, out: Tensor | None = None
) -> Any:
    """Scale the vectors along `dim` to a p-norm of 1. Lengths count as at least `eps`."""
    lengths = input.norm(p, dim, keepdim=True).clamp_min(eps).expand(input.shape)
    return input / lengths if out is None else FUNCTIONS["div"](input, lengths, out=out)
