"""The special functions that densities and entropies are made of."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from borch._core.dtypes import FROM_NUMPY, Array, DType, Number
from borch._core.elementwise import Elementwise, unary
from borch._core.primitive import no_formula
from borch._core.public import namespaced
from borch._core.shapes import Ints
from borch._core.tensor import Tensor
from borch._kernels import erf as error_kernels
from borch._kernels import gamma
from borch._ops.arithmetic import which_are_tensors
from borch._ops.exponentials import times_logarithm
from borch._ops.special_functions import ERF_SLOPE, NAMESPACED, REAL
from borch._ops.type_info import require_full_precision
from borch.special._declare import declare

_ROOT_TAU = math.sqrt(math.tau)


def _entropy(input: Array) -> Any:
    return np.where(input < 0, -np.inf, np.where(input == 0, 0, -input * np.log(input)))


entr = unary(
    "entr", _entropy, "`-x * log(x)`: zero at zero, and minus infinity below it.",
    lambda grad, input: grad * -(1 + input.log()), grad_fn="SpecialEntrBackward0", **NAMESPACED,
)  # fmt: skip
erfcx = declare(
    "erfcx", error_kernels.erfcx, "`exp(x * x) * erfc(x)`, without overflow.",
    lambda grad, input, result: (2 * input * result - ERF_SLOPE) * grad,
)  # fmt: skip
ndtri = declare(
    "ndtri", error_kernels.ndtri, "The inverse of `ndtr`.",
    lambda grad, result: grad * _ROOT_TAU * (result**2 / 2).exp(),
)  # fmt: skip
log_ndtr = declare(
    "log_ndtr", error_kernels.log_ndtr, "The logarithm of `ndtr`, accurate in its tail.",
    lambda grad, input, result: grad / _ROOT_TAU * (-(result + input**2 / 2)).exp(),
)  # fmt: skip


@namespaced(out="cast", grad_fn="MulBackward1")
def ndtr(input: Tensor) -> Any:
    """The distribution function of the standard normal."""
    return (1 + (input * math.sqrt(0.5)).erf()) * 0.5


_xlog1py = times_logarithm("xlog1py", "SpecialXlog1PyBackward", np.log1p, -1)


@namespaced(name="special_xlog1py", out="cast", overloaded=True)
def xlog1py(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """`input * log1p(other)`, and zero where `input` is zero."""
    return _xlog1py(input, other)


def _zeta(input: Array, other: Array) -> Array:
    require_full_precision(FROM_NUMPY[input.dtype], "zeta_cpu")
    return gamma.zeta(input, other)


_BY_ORDER: dict[str, Any] = {"input": no_formula("zeta")}
_BY_SHIFT: dict[str, Any] = {
    "other": lambda grad, input, other: grad * -input * zeta(input + 1, other)
}
_ZETAS = {
    (True, True): Elementwise(
        _zeta, "SpecialZetaBackward0", **_BY_ORDER, **_BY_SHIFT, **REAL, widen=False
    ),
    (False, True): Elementwise(_zeta, "SpecialZetaBackward1", **_BY_SHIFT, **REAL, widen=False),
    (True, False): Elementwise(_zeta, "SpecialZetaBackward2", **_BY_ORDER, **REAL, widen=False),
}


@namespaced(name="special_zeta", out="cast", overloaded=True)
def zeta(input: Tensor | Number, other: Tensor | Number) -> Any:
    """Hurwitz's zeta function: the sum of `(other + k) ** -input` over k from 0."""
    return _ZETAS[which_are_tensors(input, other)](input, other)


@namespaced(out="cast")
def logsumexp(input: Tensor, dim: Ints, keepdim: bool = False) -> Any:
    """`log(sum(exp(input)))` over `dim`, without overflow."""
    return input.logsumexp(dim, keepdim)


@namespaced()
def softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Any:
    """Exponentiate, and scale so that the elements along `dim` sum to one."""
    return input.softmax(dim, dtype=dtype)


@namespaced()
def log_softmax(input: Tensor, dim: int, *, dtype: DType | None = None) -> Any:
    """The logarithm of `softmax`, without its overflow."""
    return input.log_softmax(dim, dtype=dtype)
