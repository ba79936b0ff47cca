"""The error and gamma functions that are tensor methods. `borch.special` has the rest."""

from __future__ import annotations

import math
from typing import Any

from borch._core import dtypes
from borch._core.dtypes import Array
from borch._core.elementwise import binary, elementwise, unary
from borch._core.errors import mistake
from borch._core.primitive import no_derivative
from borch._core.public import export_methods, function, method, op
from borch._core.tensor import Tensor
from borch._kernels import erf as error_kernels
from borch._kernels import gamma as gamma_kernels
from borch._kernels.incomplete_gamma import incomplete_gamma

REAL: dict[str, Any] = {"floating": True, "kinds": "f"}
ERF_SLOPE = 2 / math.sqrt(math.pi)  # at zero

unary(
    "erf", lambda input: error_kernels.erf(input), "The error function.",
    lambda grad, input: ERF_SLOPE * (-(input**2)).exp() * grad, **REAL,
)  # fmt: skip
unary(
    "erfc", lambda input: error_kernels.erfc(input), "`1 - erf(x)`, accurate for large x.",
    lambda grad, input: -ERF_SLOPE * (-(input**2)).exp() * grad, **REAL,
)  # fmt: skip
unary(
    "erfinv", lambda input: error_kernels.erfinv(input), "The inverse of the error function.",
    lambda grad, input: (input.erfinv() ** 2).exp() / ERF_SLOPE * grad, **REAL,
)  # fmt: skip
unary(
    "lgamma", lambda input: gamma_kernels.lgamma(input), "The logarithm of the gamma function's magnitude.",
    lambda grad, input: grad * input.digamma(), **REAL,
)  # fmt: skip
unary(
    "digamma", lambda input: gamma_kernels.digamma(input), "The derivative of `lgamma`.",
    lambda grad, input: grad * _polygamma(input, 1), **REAL,
)  # fmt: skip


@elementwise(
    "PolygammaBackward0", input=lambda grad, input, n: grad * _polygamma(input, n + 1), **REAL
)
def _polygamma(input: Array, n: int) -> Array:
    if n < 0:
        raise mistake(RuntimeError, "polygamma(n, x) does not support negative n.")
    return gamma_kernels.polygamma(n, input)


@function(out="cast")
def polygamma(n: int, input: Tensor) -> Any:
    """The `n`th derivative of `digamma`."""
    return _polygamma(input, n)


@method(name="polygamma", in_place=True)
def _polygamma_method(input: Tensor, n: int) -> Any:
    """The `n`th derivative of `digamma`."""
    return _polygamma(input, n)


@elementwise(
    "MvlgammaBackward0",
    input=lambda grad, input, p: grad * sum((input - k / 2).digamma() for k in range(p)),
    **REAL,
)
def _mvlgamma(input: Array, p: int) -> Any:
    terms = sum(gamma_kernels.lgamma(input - k / 2) for k in range(p))
    return terms + p * (p - 1) * math.log(math.pi) / 4


@op(in_place=True, out="cast")
def mvlgamma(input: Tensor, p: int) -> Any:
    """The logarithm of the multivariate gamma function of dimension `p`."""
    if input.dtype is dtypes.bool_:
        raise mistake(RuntimeError, "The input tensor may not be a boolean tensor.")
    if p < 1:
        raise mistake(RuntimeError, "p has to be greater than or equal to 1")
    return _mvlgamma(input, p)


def _gamma_density(input: Tensor, other: Tensor) -> Any:
    return ((input - 1) * other.log() - other - input.lgamma()).exp()


binary(
    "igamma", lambda input, other: incomplete_gamma(input, other, upper=False),
    "The regularised lower incomplete gamma function.", kinds="f",
    input=no_derivative("igamma: input"),
    other=lambda grad, input, other: grad * _gamma_density(input, other),
)  # fmt: skip
binary(
    "igammac", lambda input, other: incomplete_gamma(input, other, upper=True),
    "The regularised upper incomplete gamma function.", kinds="f",
    input=no_derivative("igammac: input"),
    other=lambda grad, input, other: -grad * _gamma_density(input, other),
)  # fmt: skip

export_methods("erf_", "erfc_")
