"""A weight as a length times a direction."""

from __future__ import annotations

from typing import Any

from borch._core.public import function, named_step
from borch._core.shapes import wrap_dim
from borch._core.tensor import Tensor


@function()
def norm_except_dim(v: Tensor, pow: int = 2, dim: int = 0) -> Any:
    """The norm of each slice along `dim`, shaped to broadcast. -1 gives the norm of the whole."""
    if dim == -1:
        return v.norm(pow)
    dim = wrap_dim(dim, v.ndim)
    norms = v.movedim(dim, 0).reshape(v.size(dim), -1).norm(pow, 1)
    return norms.view([size if d == dim else 1 for d, size in enumerate(v.shape)])


def _rescaled(direction: Tensor, length: Tensor, dim: int) -> Any:
    return direction * (length / norm_except_dim(direction, 2, dim))


_rescaled_in_one_step = named_step(_rescaled, "WeightNormInterfaceBackward0")


def with_norm(direction: Tensor, length: Tensor, dim: int) -> Any:
    """`direction`, with each slice along `dim` scaled to its `length`."""
    is_fused = dim in (0, direction.ndim - 1)
    return (_rescaled_in_one_step if is_fused else _rescaled)(direction, length, dim)
