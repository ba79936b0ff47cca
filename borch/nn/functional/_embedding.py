"""Looking up learned vectors by index."""

from __future__ import annotations

import borch
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch._ops.nn.embedding import one_hot

__all__ = ["embedding", "one_hot"]


def wrap_padding_idx(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx and not -rows <= padding_idx < rows:
        raise mistake(AssertionError, "Padding_idx must be within num_embeddings")
    return padding_idx and padding_idx % rows


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The rows of `weight` at the indices `input`. Row `padding_idx` gets no gradient.

    With `max_norm`, the rows that are used are first shrunk to that norm, in `weight` itself.
    """
    padding = -1 if padding_idx is None else wrap_padding_idx(padding_idx, weight.size(0))
    if max_norm is not None:
        borch.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    return borch.embedding(weight, input, padding, scale_grad_by_freq, sparse)
