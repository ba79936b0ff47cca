"""Softmax and its logarithm, each one step with a fused derivative."""

from __future__ import annotations

from typing import Any

from borch._core.dtypes import Array, DType, require_kind
from borch._core.primitive import Primitive, primitive
from borch._core.public import op
from borch._core.shapes import wrap_dim
from borch._core.tensor import Tensor
from borch._kernels import softmax as kernels
from borch._ops.conversion import converted


def _run(kernel: Any, dim: int, *arrays: Array) -> Array:
    """Run a kernel, treating a 0-dim array as one element along a dimension."""
    if arrays[0].ndim:
        return kernel(*arrays, dim)
    return kernel(*[each.reshape(1) for each in arrays], 0).reshape(())


@primitive(
    "SoftmaxBackwardDataBackward0",
    widen=True,
    upstream=lambda grad, output, dim: _softmax_backward(grad, output, dim),
    output=lambda grad, upstream, output, dim: (
        grad * (upstream - (upstream * output).sum(dim, True))
        - upstream * (grad * output).sum(dim, True)
    ),
)
def _softmax_backward(upstream: Array, output: Array, dim: int) -> Array:
    return _run(kernels.softmax_backward, dim, upstream, output)


@primitive(
    "SoftmaxBackward0",
    widen=True,
    input=lambda grad, result, dim: _softmax_backward(grad, result, dim),
)
def _softmax(input: Array, dim: int) -> Array:
    return _run(kernels.softmax, dim, input)


@primitive(
    "SafeSoftmaxBackward0",
    widen=True,
    input=lambda grad, result, dim: _softmax_backward(grad, result, dim),
)
def safe_softmax(input: Array, dim: int) -> Array:
    return kernels.safe_softmax(input, dim)


@primitive(
    "LogSoftmaxBackwardDataBackward0",
    widen=True,
    upstream=lambda grad, output, dim: grad - (grad * output.exp()).sum(dim, True),
    output=lambda grad, upstream, output, dim: -grad * output.exp() * upstream.sum(dim, True),
)
def _log_softmax_backward(upstream: Array, output: Array, dim: int) -> Array:
    return _run(kernels.log_softmax_backward, dim, upstream, output)


@primitive(
    "LogSoftmaxBackward0",
    widen=True,
    input=lambda grad, result, dim: _log_softmax_backward(grad, result, dim),
)
def _log_softmax(input: Array, dim: int) -> Array:
    return _run(kernels.log_softmax, dim, input)


def _normalized(step: Primitive, input: Tensor, dim: int, dtype: DType | None) -> Any:
    input = converted(input, dtype)
    dim = wrap_dim(dim, input.ndim)
    if not input.dtype.is_floating_point:
        if not input.numel():
            return input.new_empty(input.shape)
        variant = "_lastdim" if dim == input.ndim - 1 else ""
        require_kind(input.dtype, "f", f"{step.name}{variant}_kernel_impl")
    return step(input, dim)


@op(out="exact")
def softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Any:
    """Turn scores into probabilities along `dim`: `exp(x) / exp(x).sum(dim)`."""
    return _normalized(_softmax, input, dim, dtype)


@op(out="exact")
def log_softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Any:
    """The logarithm of `softmax`, computed without underflow."""
    return _normalized(_log_softmax, input, dim, dtype)
