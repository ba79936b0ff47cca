"""Dropout of elements and of whole channels."""

from __future__ import annotations

import borch
from borch._core.errors import mistake, warn
from borch._core.tensor import Tensor
from borch._observers import before_training_op
from borch._ops.nn.dropout import check_probability

__all__ = [
    "alpha_dropout",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
]


def _drop(name: str, input: Tensor, p: float, training: bool, inplace: bool) -> Tensor:
    check_probability(p, ValueError)
    for observe in before_training_op if training and p else ():
        observe("dropout")
    return getattr(borch, f"{name}_" if inplace else name)(input, p, training)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """If `training`, zero each element with probability `p`, and divide the rest by `1 - p`."""
    return _drop("dropout", input, p, training, inplace)


def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Dropout that keeps mean 0 and variance 1, for use with SELU."""
    return _drop("alpha_dropout", input, p, training, inplace)


def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """`alpha_dropout` of whole channels."""
    return _drop("feature_alpha_dropout", input, p, training, inplace)


def _drop_channels(
    input: Tensor, p: float, training: bool, inplace: bool, is_batch: bool
) -> Tensor:
    if is_batch:
        return _drop("feature_dropout", input, p, training, inplace)
    dropped = _drop("feature_dropout", input.unsqueeze(0), p, training, inplace)
    return input if inplace else dropped.squeeze(0)


def _warn_of_rank(input: Tensor, spatial: int) -> None:
    if input.dim() - spatial not in (1, 2):
        name = f"dropout{spatial}d"
        warn(
            f"{name}: Received a {input.dim()}-D input to {name}, which is deprecated and will "
            "result in an error in a future release. To retain the behavior and silence this "
            "warning, please use dropout instead."
        )


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of (N, C, L) or (C, L)."""
    if input.dim() not in (2, 3):
        message = f"dropout1d: Expected 2D or 3D input, but received a {input.dim()}D input."
        raise mistake(RuntimeError, message)
    return _drop_channels(input, p, training, inplace, input.dim() == 3)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of (N, C, H, W). Three dimensions are read as (N, C, L)."""
    _warn_of_rank(input, 2)
    if input.dim() == 3:
        warn(
            "dropout2d: Received a 3D input to dropout2d and assuming that channel-wise 1D dropout "
            "behavior is desired - input is interpreted as shape (N, C, L), where C is the channel dim."
        )
    return _drop_channels(input, p, training, inplace, True)


def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of (N, C, D, H, W) or (C, D, H, W)."""
    _warn_of_rank(input, 3)
    return _drop_channels(input, p, training, inplace, input.dim() == 5)
