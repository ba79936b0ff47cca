"""Losses that ask for a margin between scores or distances."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch._ops.nn import _margins, _paired_losses, losses
from borch._ops.nn.distances import pairwise_distance
from borch._ops.nn.loss_reduction import reduced
from borch.nn._reduction import chosen, get_enum, strict_enum
from borch.nn.functional._calls import noted

__all__ = [
    "cosine_embedding_loss",
    "hinge_embedding_loss",
    "margin_ranking_loss",
    "multi_margin_loss",
    "multilabel_margin_loss",
    "multilabel_soft_margin_loss",
    "soft_margin_loss",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]


@noted
def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """The logistic loss `log(1 + exp(-target * input))`, for targets of 1 and -1."""
    how = get_enum(chosen(size_average, reduce, reduction))
    return _paired_losses.soft_margin_loss(input, target, how)


@noted
def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """The binary cross entropy of logits, averaged over the classes in the last dimension."""
    how = strict_enum(chosen(size_average, reduce, reduction))
    classes, zero = input.size(-1), input.new_zeros(())
    terms = target * zero.logaddexp(-input) + (1 - target) * zero.logaddexp(input)
    return reduced((terms if weight is None else terms * weight).sum(input.ndim - 1) / classes, how)


@noted
def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """The distance where the target is 1, and its shortfall from `margin` where it is -1."""
    how = get_enum(chosen(size_average, reduce, reduction))
    return losses.hinge_embedding_loss(input, target, margin, how)


@noted
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """How far `input1` is from leading by `margin` (target 1) or trailing by it (target -1)."""
    how = get_enum(chosen(size_average, reduce, reduction))
    losses.check_ranking_ranks(input1, input2, target, lambda each: f"{each.shape}", " ")
    return losses.margin_ranking_loss(input1, input2, target, margin, how)


@noted
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """1 - cosine where the target is 1, and the cosine's excess over `margin` where it is -1."""
    how = get_enum(chosen(size_average, reduce, reduction))
    return losses.cosine_embedding_loss(input1, input2, target, margin, how)


def check_hinge_power(p: int) -> None:
    if p not in (1, 2):
        raise mistake(ValueError, "only p == 1 and p == 2 supported")


@noted
def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """How far each other class is from trailing the labelled one by `margin`, on average."""
    how = get_enum(chosen(size_average, reduce, reduction))
    check_hinge_power(p)
    if weight is not None and weight.dim() != 1:
        raise mistake(ValueError, "weight must be one-dimensional")
    return _margins.multi_margin_loss(input, target, p, margin, weight, how)


@noted
def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """The hinge loss for several labels a sample. A row of `target` lists them, up to a -1."""
    how = get_enum(chosen(size_average, reduce, reduction))
    return _margins.multilabel_margin_loss(input, target, how)


def _check_margin(margin: float) -> None:
    if margin <= 0:
        raise mistake(ValueError, f"margin must be greater than 0, got {margin}")


@noted
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Any:
    """How far the positive is from being nearer the anchor than the negative is, by `margin`."""
    how = get_enum(chosen(size_average, reduce, reduction))
    _check_margin(margin)
    return losses.triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap, how)


@noted
def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Any:
    """`triplet_margin_loss` under a distance of your own."""
    how = get_enum(reduction)
    _check_margin(margin)
    distance = pairwise_distance if distance_function is None else distance_function
    return reduced(losses.triplet_terms(distance, anchor, positive, negative, margin, swap), how)
