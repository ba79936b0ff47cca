"""Orthogonal polynomials, by their three-term recurrences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from borch._core.dtypes import FROM_NUMPY, Array, Number
from borch._core.elementwise import Elementwise
from borch._core.errors import unsupported
from borch._core.public import Public, namespaced
from borch._core.tensor import Tensor
from borch._ops.arithmetic import which_are_tensors
from borch._ops.type_info import require_full_precision

Step = Callable[[Array, int, Array, Array], Array]  # (x, k, degree k, degree k - 1) to degree k + 1

_HIGHEST_DEGREE = 10_000


def _recur(x: Array, n: Array, linear: Array, step: Step) -> Array:
    degree = np.where(np.abs(n) < 2.0**63, np.trunc(n), -1)  # PyTorch's is a 64-bit integer
    if (highest := int(degree.max(initial=0))) > _HIGHEST_DEGREE:
        raise unsupported(f"A polynomial of degree {highest}", f"The limit is {_HIGHEST_DEGREE}.")
    previous, current = np.ones_like(linear), linear
    result = np.where(degree == 1, linear, degree == 0)
    for k in range(1, highest):
        previous, current = current, step(x, k, current, previous)
        # A term overflows where it would in the result's dtype, which makes later ones NaN.
        current = np.where(np.abs(current) > np.finfo(n.dtype).max, current * np.inf, current)
        np.copyto(result, current, where=degree == k + 1)
    return result


def _declare(name: str, linear: Callable[[Array], Array], step: Step, what: str) -> Public:
    def kernel(x: Array, n: Array) -> Array:
        require_full_precision(FROM_NUMPY[x.dtype], f"{name}_cpu")
        wide = x.astype(np.float64)
        point = 2 * wide - 1 if name.startswith("shifted") else wide
        return _recur(point, n, linear(point), step).astype(x.dtype)

    primitive = Elementwise(kernel, name=name, floating=True, kinds="f", widen=False)

    def evaluate(x: Tensor | Number, n: Tensor | Number) -> Any:
        which_are_tensors(x, n)
        return primitive(x, n)

    evaluate.__doc__ = f"The {what} of degree `n` at `x`."
    return namespaced(name=f"special_{name}", out="cast", overloaded=True)(evaluate)


def _chebyshev(letter: str, linear: Callable[[Array], Array]) -> list[Public]:
    def step(x: Array, k: int, current: Array, previous: Array) -> Array:
        return 2 * x * current - previous

    what = f"Chebyshev polynomial {letter.upper()}"
    return [
        _declare(f"chebyshev_polynomial_{letter}", linear, step, what),
        _declare(f"shifted_chebyshev_polynomial_{letter}", linear, step, f"shifted {what}"),
    ]


chebyshev_polynomial_t, shifted_chebyshev_polynomial_t = _chebyshev("t", lambda x: x)
chebyshev_polynomial_u, shifted_chebyshev_polynomial_u = _chebyshev("u", lambda x: 2 * x)
chebyshev_polynomial_v, shifted_chebyshev_polynomial_v = _chebyshev("v", lambda x: 2 * x - 1)
chebyshev_polynomial_w, shifted_chebyshev_polynomial_w = _chebyshev("w", lambda x: 2 * x + 1)
hermite_polynomial_h = _declare(
    "hermite_polynomial_h",
    lambda x: 2 * x,
    lambda x, k, current, previous: 2 * x * current - 2 * k * previous,
    "physicists' Hermite polynomial",
)
hermite_polynomial_he = _declare(
    "hermite_polynomial_he",
    lambda x: x,
    lambda x, k, current, previous: x * current - k * previous,
    "probabilists' Hermite polynomial",
)
laguerre_polynomial_l = _declare(
    "laguerre_polynomial_l",
    lambda x: 1 - x,
    lambda x, k, current, previous: ((2 * k + (1 - x)) * current - k * previous) / (k + 1),
    "Laguerre polynomial",
)
legendre_polynomial_p = _declare(
    "legendre_polynomial_p",
    lambda x: x,
    lambda x, k, current, previous: ((2 * k + 1) * x * current - k * previous) / (k + 1),
    "Legendre polynomial",
)
