"""The commonest activations, and the gradients through them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.masks import zeroed
from borch._kernels.simd import accelerated

Array = NDArray[Any]


@accelerated
def relu(x: Array) -> Any:
    # Beside a number, `maximum` does not use SIMD. `clip` does, but takes longer to start.
    return x.clip(0, np.inf) if x.size > 8192 and x.dtype.kind == "f" else np.maximum(x, 0)


@accelerated
def relu_backward(grad: Array, output: Array) -> Any:
    return zeroed(grad, output <= 0)


@accelerated
def leak(values: Array, x: Array, slope: float) -> Any:
    """`values` where `x` is positive, and `slope * values` elsewhere."""
    if 0 <= slope <= 1:  # several times faster than `where`, which branches on each element
        return values * np.maximum(x > 0, x.dtype.type(slope))
    return np.where(x > 0, values, values * slope)


def _scaled(grad: Array, slope: Any) -> Any:
    """The gradient through a slope, which is a temporary that may be overwritten."""
    if slope.dtype.kind == "c" or slope.shape != grad.shape:
        return grad * slope.conj()
    slope *= grad
    return slope


@accelerated
def tanh_backward(grad: Array, output: Array) -> Any:
    return _scaled(grad, 1 - output * output)


@accelerated
def sigmoid(x: Array) -> Any:
    result = np.asarray(-x)
    np.exp(result, out=result)
    result += 1
    return np.divide(1, result, out=result)


@accelerated
def sigmoid_backward(grad: Array, output: Array) -> Any:
    slope = _scaled(grad, 1 - output)
    slope *= output.conj()
    return slope


@accelerated
def silu(x: Array) -> Any:
    return x / (1 + np.exp(-x))


@accelerated
def silu_backward(grad: Array, x: Array) -> Any:
    gate = sigmoid(x)
    return grad * (gate * (1 + x * (1 - gate))).conj()
