"""Helpers for writing distributions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.autograd.grad_mode import enable_grad

__getattr__ = module_getattr(__name__)

euler_constant = 0.5772156649015329


def broadcast_all(*values: Any) -> tuple[Tensor, ...]:
    """Broadcast tensors and numbers together. Numbers take the dtype of the first tensor."""
    if not all(isinstance(value, Tensor | int | float) for value in values):
        message = (
            "Input arguments must all be instances of Number, torch.Tensor or objects implementing "
            "__torch_function__."
        )
        found = [type(value).__name__ for value in values]
        raise mistake(ValueError, message, "distribution.argument_type", found=found)
    dtype = next((v.dtype for v in values if isinstance(v, Tensor)), borch.get_default_dtype())
    return borch.broadcast_tensors(
        *[v if isinstance(v, Tensor) else borch.tensor(v, dtype=dtype) for v in values]
    )


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep probabilities just clear of 0 and 1, so that their logarithms are finite."""
    margin = borch.finfo(probs.dtype).eps
    return probs.clamp(margin, 1 - margin)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """Turn log-odds, or else log-probabilities along the last dimension, into probabilities."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Turn probabilities into log-odds, or else into log-probabilities."""
    safe = clamp_probs(probs)
    return safe.log() - (-safe).log1p() if is_binary else safe.log()


class lazy_property:
    """A property that is computed once, with autograd on whatever the mode at that moment."""

    def __init__(self, wrapped: Callable[[Any], Any]) -> None:
        self.wrapped, self.__doc__ = wrapped, wrapped.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        with enable_grad():
            return vars(instance).setdefault(self.wrapped.__name__, self.wrapped(instance))


def _standard_normal(shape: Sequence[int], dtype: Any, device: Any = None) -> Tensor:
    return borch.empty(shape, dtype=dtype, device=device).normal_()


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    return value.flatten(-dim).sum(-1) if dim else value


def _masked(value: Tensor, where: Tensor, fill: float) -> Tensor:
    """Like `masked_fill`, with the two tensors broadcast."""
    return borch.where(where, fill, value)
