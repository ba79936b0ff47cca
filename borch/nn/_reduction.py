"""The ways to spell a loss's reduction."""

from __future__ import annotations

from typing import Any

from borch._core.errors import mistake, warn
from borch._ops.nn.loss_reduction import MEAN, NONE, SUM

_NUMBERS = {"none": NONE, "mean": MEAN, "sum": SUM}


def get_enum(reduction: Any) -> int:
    """The number by which the top-level losses know a reduction."""
    if isinstance(reduction, str) and reduction in _NUMBERS:
        return _NUMBERS[reduction]
    if isinstance(reduction, str) and reduction == "elementwise_mean":
        warn("reduction='elementwise_mean' is deprecated. Please use reduction='mean' instead.")
        return MEAN
    message = f"{reduction} is not a valid value for reduction"
    raise mistake(ValueError, message, "loss.reduction", found=str(reduction))


def strict_enum(reduction: Any) -> int:
    """`get_enum` for the losses that know no older spelling."""
    if reduction not in tuple(_NUMBERS):
        raise mistake(
            ValueError, f"{reduction} is not valid", "loss.reduction", found=str(reduction)
        )
    return _NUMBERS[reduction]


def chosen(size_average: Any, reduce: Any, reduction: str) -> str:
    """The reduction, unless one of the two flags that came before it is given."""
    if size_average is None and reduce is None:
        return reduction
    if reduce is None or reduce:
        reduction = "mean" if size_average is None or size_average else "sum"
    else:
        reduction = "none"
    advice = f"please use reduction='{reduction}' instead."
    warn(f"size_average and reduce args will be deprecated, {advice}")
    return reduction
