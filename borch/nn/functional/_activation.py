"""Activation functions."""

from __future__ import annotations

import borch
from borch._core.dtypes import DType
from borch._core.errors import mistake, warn
from borch._core.tensor import Tensor
from borch._ops.nn import rectifiers
from borch._ops.nn import smooth_activations as smooth
from borch._ops.nn.rectifiers import hardshrink, prelu, softshrink
from borch._ops.nn.smooth_activations import gelu, glu, logsigmoid, softplus

__all__ = [
    "celu", "celu_", "elu", "elu_", "gelu", "glu", "gumbel_softmax", "hardshrink", "hardsigmoid",
    "hardswish", "hardtanh", "hardtanh_", "leaky_relu", "leaky_relu_", "log_softmax", "logsigmoid",
    "mish", "prelu", "relu", "relu6", "relu_", "rrelu", "rrelu_", "selu", "selu_", "sigmoid",
    "silu", "softmax", "softmin", "softplus", "softshrink", "softsign", "tanh", "tanhshrink",
    "threshold", "threshold_",
]  # fmt: skip

relu_, threshold_, rrelu_ = borch.relu_, borch.threshold_, borch.rrelu_
celu_, selu_ = borch.celu_, borch.selu_
hardtanh_, leaky_relu_, elu_ = (
    rectifiers.hardtanh.in_place,
    rectifiers.leaky_relu.in_place,
    smooth.elu.in_place,
)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`max(x, 0)`."""
    return relu_(input) if inplace else borch.relu(input)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """`x` where it exceeds `threshold`, and `value` elsewhere."""
    return rectifiers.threshold[bool(inplace)](input, threshold, value)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """`x`, kept between `min_val` and `max_val`."""
    if min_val > max_val:
        raise mistake(ValueError, "min_val cannot be greater than max_val")
    return rectifiers.hardtanh[bool(inplace)](input, min_val, max_val)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """`x`, kept between 0 and 6."""
    return hardtanh(input, 0, 6, inplace)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """`x` where it is positive, and `negative_slope * x` elsewhere."""
    return rectifiers.leaky_relu[bool(inplace)](input, negative_slope)


def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """`leaky_relu` with slopes drawn between the bounds if `training`, and their mean otherwise."""
    return rectifiers.rrelu[bool(inplace)](input, lower, upper, training)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """`x / 6 + 1 / 2`, kept between 0 and 1."""
    return rectifiers.hardsigmoid[bool(inplace)](input)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """`x * hardsigmoid(x)`."""
    return rectifiers.hardswish[bool(inplace)](input)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""
    return smooth.elu[bool(inplace)](input, alpha)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere."""
    return smooth.celu[bool(inplace)](input, alpha)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """An `elu` that is scaled to keep activations at mean 0 and variance 1."""
    return smooth.selu[bool(inplace)](input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`x * sigmoid(x)`, also called swish."""
    return smooth.silu[bool(inplace)](input)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """`x * tanh(softplus(x))`."""
    return smooth.mish[bool(inplace)](input)


def softsign(input: Tensor) -> Tensor:
    """`x / (1 + abs(x))`."""
    return input / (input.abs() + 1)


def tanhshrink(input: Tensor) -> Tensor:
    """`x - tanh(x)`."""
    return input - input.tanh()


def sigmoid(input: Tensor) -> Tensor:
    """`1 / (1 + exp(-x))`."""
    return input.sigmoid()


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return input.tanh()


def _chosen_dim(name: str, input: Tensor, dim: int | None) -> int:
    if dim is not None:
        return dim
    ndim = input.dim()
    warn(
        f"Implicit dimension choice for {name} has been deprecated. "
        "Change the call to include dim=X as an argument."
    )
    return 0 if ndim in (0, 1, 3) else 1


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """Turn scores into probabilities that sum to 1 along `dim`."""
    return input.softmax(_chosen_dim("softmax", input, dim), dtype)


def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """`softmax(-input)`."""
    return (-input).softmax(_chosen_dim("softmin", input, dim), dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """The logarithm of `softmax`, computed without underflow."""
    return input.log_softmax(_chosen_dim("log_softmax", input, dim), dtype)


def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A differentiable sample of the classes, which a lower temperature `tau` makes sharper.

    With `hard` the result is one-hot, and has the gradient of the soft sample.
    """
    if eps != 1e-10:
        warn("`eps` parameter is deprecated and has no effect.")
    noise = logits.new_empty(logits.shape).exponential_().log().neg()
    soft = ((logits + noise) / tau).softmax(dim)
    if not hard:
        return soft
    winners = borch.zeros_like(soft).scatter_(dim, soft.argmax(dim, keepdim=True), 1.0)
    return winners - soft.detach() + soft
