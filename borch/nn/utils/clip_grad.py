"""Limiting gradients, between `backward` and the optimizer's step. `foreach` changes no result."""

from __future__ import annotations

import types
from collections.abc import Iterable

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake, warn
from borch._core.tensor import Tensor
from borch.autograd.grad_mode import no_grad

__getattr__ = module_getattr(__name__)

Tensors = Tensor | Iterable[Tensor]


def _listed(tensors: Tensors) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _gradients(parameters: Tensors) -> list[Tensor]:
    return [grad for each in _listed(parameters) if (grad := each.grad) is not None]


def get_total_norm(
    tensors: Tensors,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm of all the tensors' elements, taken as one vector."""
    order, norm = float(norm_type), borch.linalg.vector_norm
    with no_grad():
        norms = [norm(each, order) for each in _listed(tensors)]
        total = norm(borch.stack(norms), order) if norms else borch.tensor(0.0)
    if error_if_nonfinite and not total.isfinite():
        message = f"The total norm of order {order} for gradients from `parameters` is non-finite, so it cannot be clipped."
        raise mistake(RuntimeError, message)
    return total


def clip_grads_with_norm_(
    parameters: Tensors, max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scale the gradients, whose norm is `total_norm`, down to at most `max_norm`."""
    with no_grad():
        factor = (float(max_norm) / (total_norm + 1e-6)).clamp(max=1.0)
        for grad in _gradients(parameters):
            grad.mul_(factor)


def clip_grad_norm_(
    parameters: Tensors,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale all gradients alike, so that their joint norm is at most `max_norm`.

    Returns the norm that they had.
    """
    listed = _listed(parameters)
    if not listed and isinstance(parameters, types.GeneratorType):
        warn("`parameters` is an empty generator, no gradient clipping will occur.")
    total = get_total_norm(_gradients(listed), norm_type, error_if_nonfinite)
    clip_grads_with_norm_(listed, max_norm, total)
    return total


def clip_grad_norm(
    parameters: Tensors,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The old name of `clip_grad_norm_`."""
    warn(
        "`torch.nn.utils.clip_grad_norm` is now deprecated in favor of `torch.nn.utils.clip_grad_norm_`.",
        FutureWarning,
    )
    return clip_grad_norm_(parameters, max_norm, norm_type, error_if_nonfinite)


def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    """Keep each element of each gradient within `clip_value` of zero."""
    limit, gradients = float(clip_value), _gradients(parameters)
    if not gradients:
        message = "Expected !nested_tensorlist[0].empty() to be true, but got false."
        raise mistake(RuntimeError, message, "clip.no_gradients")
    with no_grad():
        for grad in gradients:
            grad.clamp_(-limit, limit)
