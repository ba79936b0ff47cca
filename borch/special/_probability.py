"""The special functions that densities and entropies are made of."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from borch._core.dtypes import Array, DType, Number
from borch._core.elementwise import Elementwise, unary
from borch._core.primitive import no_derivative
from borch._core.public import namespaced
from borch._core.tensor import Tensor
from borch._kernels import gamma
from borch._kernels import erf as error_kernels
from borch._ops.exponentials import times_logarithm, which_are_tensors
from borch._ops.special_functions import ERF_SLOPE, NAMESPACED, REAL

_ROOT_TAU = math.sqrt(math.tau)


def _entropy(input: Array) -> Any:
    return np.where(input < 0, -np.inf, np.where(input == 0, 0, -input * np.log(input)))


entr = unary(
    "entr", _entropy, "`-x * log(x)`: zero at zero, and minus infinity below it.",
    lambda grad, input: grad * -(1 + input.log()), grad_fn="SpecialEntrBackward0", **NAMESPACED,
)  # fmt: skip
erfcx = unary(
    "erfcx", lambda input: error_kernels.erfcx(input), "`exp(x * x) * erfc(x)`, without overflow.",
    lambda grad, input, result: (2 * input * result - ERF_SLOPE) * grad,
    grad_fn="SpecialErfcxBackward0", **NAMESPACED,
)  # fmt: skip
ndtri = unary(
    "ndtri", lambda input: error_kernels.ndtri(input), "The inverse of `ndtr`.",
    lambda grad, result: grad * _ROOT_TAU * (result**2 / 2).exp(),
    grad_fn="SpecialNdtriBackward0", **NAMESPACED,
)  # fmt: skip
log_ndtr = unary(
    "log_ndtr", lambda input: error_kernels.log_ndtr(input), "The logarithm of `ndtr`, accurate in its tail.",
    lambda grad, input, result: grad / _ROOT_TAU * (-(result + input**2 / 2)).exp(),
    grad_fn="SpecialLogNdtrBackward0", **NAMESPACED,
)  # fmt: skip


@namespaced(out="cast", grad_fn="MulBackward1")
def ndtr(input: Tensor) -> Any:
    """The distribution function of the standard normal."""
    return (1 + (input * math.sqrt(0.5)).erf()) * 0.5


_xlog1py = times_logarithm("xlog1py", "SpecialXlog1PyBackward", np.log1p, -1)


@namespaced(out="cast", overloaded=True)
def xlog1py(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """`input * log1p(other)`, and zero where `input` is zero."""
    return _xlog1py(input, other)


def _zeta(input: Array, other: Array) -> Array:
    return gamma.zeta(input, other)


_BY_ORDER: dict[str, Any] = {"input": no_derivative("zeta")}
_BY_SHIFT: dict[str, Any] = {"other": lambda grad, input, other: grad * -input * zeta(input + 1, other)}
_ZETAS = {
    (True, True): Elementwise(_zeta, "SpecialZetaBackward0", **_BY_ORDER, **_BY_SHIFT, **REAL),
    (False, True): Elementwise(_zeta, "SpecialZetaBackward1", **_BY_SHIFT, **REAL),
    (True, False): Elementwise(_zeta, "SpecialZetaBackward2", **_BY_ORDER, **REAL),
}


@namespaced(out="cast", overloaded=True)
def zeta(input: Tensor | Number, other: Tensor | Number) -> Any:
    """Hurwitz's zeta function: the sum of `(other + k) ** -input` over k from 0."""
    return _ZETAS[which_are_tensors(input, other)](input, other)


@namespaced()
def softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Any:
    """Exponentiate, and scale so that the elements along `dim` sum to one."""
    return input.softmax(dim, dtype=dtype)


@namespaced()
def log_softmax(input: Tensor, dim: int, *, dtype: DType | None = None) -> Any:
    """The logarithm of `softmax`, without its overflow."""
    return input.log_softmax(dim, dtype=dtype)
