"""The norm layers as functions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from borch._core.errors import mistake
from borch._core.public import FUNCTIONS
from borch._core.tensor import Tensor
from borch._observers import before_training_op
from borch._ops.nn import normalization
from borch.nn.functional._calls import noted

__all__ = [
    "batch_norm",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "rms_norm",
]


def _single_value(unit: str, shown: Sequence[int], input: Tensor) -> ValueError:
    message = f"Expected more than 1 {unit} when training, got input size {shown}"
    return mistake(ValueError, message, "norm.single", shape=tuple(input.shape))


@noted
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    """Standardise each channel: in training by the batch, which updates the running statistics."""
    if training:
        shape = input.size()
        if math.prod(shape[2:], start=shape[0]) == 1:
            raise _single_value("value per channel", shape, input)
    if eps < 0 or (training and eps == 0):
        wanted = "positive during training" if training else "non-negative"
        raise mistake(ValueError, f"batch_norm eps must be {wanted}, but got {eps}")
    for observe in before_training_op if training and running_mean is not None else ():
        observe("batch_norm")
    state = weight, bias, running_mean, running_var
    return normalization.batch_norm(input, *state, training, momentum, eps, False)


@noted
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    """Standardise each channel of each sample, by its own statistics or by the running ones."""
    if use_input_stats and math.prod(input.size()[2:]) == 1:
        raise _single_value("spatial element", input.shape, input)
    state = weight, bias, running_mean, running_var
    return normalization.instance_norm(input, *state, use_input_stats, momentum, eps, False)


@noted
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Any:
    """Standardise over the last dimensions, which have `normalized_shape`."""
    return normalization.layer_norm(input, normalized_shape, weight, bias, eps)


@noted
def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Any:
    """Divide by the root mean square over the last dimensions, which have `normalized_shape`."""
    return normalization.rms_norm(input, normalized_shape, weight, eps)


@noted
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Any:
    """Standardise each of `num_groups` runs of channels in each sample."""
    if input.dim() < 2:
        message = f"Expected at least 2 dimensions for input tensor but received {input.ndim}"
        raise mistake(RuntimeError, message)
    samples, channels, *others = input.shape
    if math.prod(others, start=samples * channels // num_groups) == 1:
        raise _single_value("value per channel", [1, num_groups, *others], input)
    return normalization.group_norm(input, num_groups, weight, bias, eps)


@noted
def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Any:
    """Divide by `(k + alpha * m) ** beta`, where m is the mean square of `size` nearby channels."""
    if input.dim() < 3:
        message = (
            f"Expected 3D or higher dimensionality{' ' * 26}input (got {input.ndim} dimensions)"
        )
        raise mistake(ValueError, message)
    if not input.numel():
        return input
    if size <= 0:
        message = f"kernel size should be greater than zero, but got kH: {size} kW: 1"
        raise mistake(RuntimeError, message)
    samples, channels, *others = input.shape
    before, after = (input.new_zeros(samples, n, *others) for n in (size // 2, (size - 1) // 2))
    squares = FUNCTIONS["cat"]([before, input * input, after], 1)
    sums = squares[:, :channels]
    for start in range(1, size):
        sums = sums + squares[:, start : start + channels]
    mean = sums / size if input.is_floating_point() else sums // size
    return input / (mean * alpha + k) ** beta
