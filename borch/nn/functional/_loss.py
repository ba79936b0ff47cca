"""The common losses for classification and regression."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core.errors import mistake, type_name, warn
from borch._core.shapes import Shape, broadcast_shape
from borch._core.tensor import Tensor
from borch._ops.nn import _paired_losses, losses
from borch._ops.nn._classification import cross_entropy_loss, nll_loss_nd
from borch._ops.nn.loss_reduction import MEAN, NONE, reduced
from borch.nn._reduction import chosen, get_enum
from borch.nn.functional._calls import noted

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "huber_loss",
    "kl_div",
    "l1_loss",
    "mse_loss",
    "nll_loss",
    "smooth_l1_loss",
]


@noted
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Any:
    """The loss of logits (batch, classes, ...) against int64 labels or against probabilities.

    It applies the softmax itself, so pass a model's raw outputs.
    """
    how = get_enum(chosen(size_average, reduce, reduction))
    return cross_entropy_loss(input, target, weight, how, ignore_index, label_smoothing)


@noted
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """The loss of log-probabilities (batch, classes, ...) against int64 labels."""
    how = get_enum(chosen(size_average, reduce, reduction))
    return nll_loss_nd(input, target, weight, how, ignore_index)


def _shape(value: Any, parameter: str) -> Shape:
    if isinstance(value, Tensor):
        return value._array.shape
    facts = {"parameter": parameter, "expected": "Tensor", "found": type_name(value)}
    # These are the errors of calling `value.size()`, which is how PyTorch trips over it.
    if isinstance(value, np.ndarray | np.generic):
        raise mistake(TypeError, "'int' object is not callable", "argument.type", **facts)
    message = f"'{type(value).__name__}' object has no attribute 'size'"
    raise mistake(AttributeError, message, "argument.type", **facts)


def _different_sizes(input: Tensor, target: Tensor) -> str:
    return (
        f"Using a target size ({target.shape}) that is different to the input size ({input.shape})"
    )


def _broadcast(input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    if _shape(target, "target") == _shape(input, "input"):
        return input, target
    warn(
        f"{_different_sizes(input, target)}. This will likely lead to incorrect results due to "
        "broadcasting. Please ensure they have the same size."
    )
    shape = broadcast_shape(input._array.shape, target._array.shape)
    return input.expand(shape), target.expand(shape)


def _weighted(terms: Tensor, weight: Tensor, input: Tensor, reduction: str) -> tuple[Tensor, int]:
    if _shape(weight, "weight") != input.shape:
        raise mistake(ValueError, "Weights and input must have the same size.")
    if reduction not in ("none", "mean", "sum"):
        message = f"Invalid reduction mode: {reduction}. Expected one of 'none', 'mean', 'sum'."
        raise mistake(ValueError, message, "loss.reduction", found=str(reduction))
    return terms * weight, get_enum(reduction)


def _weighted_average(terms: Tensor, weight: Tensor, input: Tensor, reduction: str) -> Any:
    terms, how = _weighted(terms, weight, input, reduction)
    return terms.sum() / weight.sum() if how == MEAN else reduced(terms, how)


@noted
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Any:
    """The squared error of each element, by default averaged."""
    x, y = _broadcast(input, target)
    reduction = chosen(size_average, reduce, reduction)
    if weight is not None:
        return _weighted_average((x - y) ** 2, weight, input, reduction)
    return _paired_losses.mse_loss(x, y, get_enum(reduction))


@noted
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Any:
    """The absolute error of each element, by default averaged."""
    x, y = _broadcast(input, target)
    reduction = chosen(size_average, reduce, reduction)
    if weight is not None:
        return _weighted_average((x - y).abs(), weight, input, reduction)
    return _paired_losses.l1_loss(x, y, get_enum(reduction))


@noted
def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Any:
    """The absolute error, with its corner rounded into a parabola within `beta` of zero."""
    x, y = _broadcast(input, target)
    return _paired_losses.smooth_l1_loss(
        x, y, get_enum(chosen(size_average, reduce, reduction)), beta
    )


@noted
def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Any:
    """Half the squared error up to `delta`, and a straight line from there on."""
    x, y = _broadcast(input, target)
    if weight is None:
        return _paired_losses.huber_loss(x, y, get_enum(reduction), delta)
    terms = _paired_losses.huber_loss(x, y, NONE, delta)
    return reduced(*_weighted(terms, weight, input, reduction))


def _unequal_shapes(message: str, input: Tensor, target: Tensor) -> ValueError:
    shapes = {"input": input._array.shape, "target": target._array.shape}
    return mistake(ValueError, message, "loss.target_shape", **shapes)


@noted
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """The loss of predicted probabilities against float targets between 0 and 1."""
    how = get_enum(chosen(size_average, reduce, reduction))
    if _shape(target, "target") != _shape(input, "input"):
        advice = "is deprecated. Please ensure they have the same size."
        raise _unequal_shapes(f"{_different_sizes(input, target)} {advice}", input, target)
    return _paired_losses.binary_cross_entropy(input, target, weight, how)


@noted
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Any:
    """`binary_cross_entropy` of `sigmoid(input)`, computed without overflow."""
    how = get_enum(chosen(size_average, reduce, reduction))
    if _shape(target, "target") != _shape(input, "input"):
        message = f"Target size ({target.shape}) must be the same as input size ({input.shape})"
        raise _unequal_shapes(message, input, target)
    return losses.binary_cross_entropy_with_logits(input, target, weight, pos_weight, how)


@noted
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Any:
    """The divergence of `target` from the log-probabilities in `input`. Use "batchmean"."""
    if reduction == "mean" and size_average is None and reduce is None:
        warn(
            "reduction: 'mean' divides the total loss by both the batch size and the support size."
            "'batchmean' divides only by the batch size, and aligns with the KL div math definition."
            "'mean' will be changed to behave the same as 'batchmean' in the next major release."
        )
    per_sample = reduction == "batchmean"
    how = get_enum(chosen(size_average, reduce, "sum" if per_sample else reduction))
    loss = losses.kl_div(input, target, how, log_target=log_target)
    return loss / len(input) if per_sample and input.ndim else loss
