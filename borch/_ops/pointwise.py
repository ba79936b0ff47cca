"""Functions of each element."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core.dtypes import Array
from borch._core.elementwise import conj, elementwise, unary
from borch._core.public import export_methods, special_method
from borch._ops.arithmetic import zero_gradient

unary(
    "exp",
    np.exp,
    "e raised to each element.",
    lambda grad, result: grad * conj(result),
    floating=True,
)
unary(
    "log", np.log, "The natural logarithm.", lambda grad, input: grad / conj(input), floating=True
)
unary(
    "sqrt",
    np.sqrt,
    "The square root.",
    lambda grad, result: grad / (2 * conj(result)),
    floating=True,
)
unary("sin", np.sin, "The sine.", lambda grad, input: grad * conj(input.cos()), floating=True)
unary("cos", np.cos, "The cosine.", lambda grad, input: grad * -conj(input.sin()), floating=True)


def _sign(input: Array) -> Any:
    if input.dtype.kind == "c":
        return np.where(input == 0, 0, input / np.abs(input))
    return input if input.dtype.kind == "b" else (input > 0).astype(input.dtype) - (input < 0)


unary("sign", _sign, "1, 0 or -1 by each element's sign.", zero_gradient, kinds="bif")
unary("sgn", _sign, "The sign, or for complex numbers the point on the unit circle.", zero_gradient)
abs = unary(
    "abs",
    np.abs,
    "The magnitude.",
    lambda grad, input: grad * input.sgn(),
    kinds="ifc",
    aliases=["absolute"],
)
special_method(abs, "__abs__")


@elementwise(
    "TanhBackwardBackward0",
    upstream=lambda grad, output: _tanh_backward(grad, conj(output)),
    output=lambda grad, upstream, output: conj(grad) * (-2 * conj(output) * upstream),
)
def _tanh_backward(upstream: Array, output: Array) -> Any:
    return upstream * (1 - output * output).conj()


unary(
    "tanh",
    np.tanh,
    "The hyperbolic tangent.",
    lambda grad, result: _tanh_backward(grad, result),
    floating=True,
)


@elementwise(
    "SigmoidBackwardBackward0",
    upstream=lambda grad, output: _sigmoid_backward(grad, conj(output)),
    output=lambda grad, upstream, output: conj(grad) * upstream * (1 - 2 * conj(output)),
)
def _sigmoid_backward(upstream: Array, output: Array) -> Any:
    return upstream * (1 - output).conj() * output.conj()


unary(
    "sigmoid", lambda input: 1 / (1 + np.exp(-input)), "The logistic function, `1 / (1 + exp(-x))`.",
    lambda grad, result: _sigmoid_backward(grad, result), floating=True,
)  # fmt: skip


@elementwise(
    "ThresholdBackwardBackward0",
    upstream=lambda grad, output: _relu_backward(grad, output),
    output=zero_gradient,
)
def _relu_backward(upstream: Array, output: Array) -> Any:
    return np.where(output <= 0, 0, upstream)


unary(
    "relu", lambda input: np.maximum(input, 0), "Replace negative elements by zero.",
    lambda grad, result: _relu_backward(grad, result), kinds="if", forms={"out": None},
)  # fmt: skip

export_methods(
    "abs_",
    "cos_",
    "exp_",
    "log_",
    "neg_",
    "reciprocal_",
    "relu_",
    "sigmoid_",
    "sin_",
    "sqrt_",
    "tanh_",
)
