"""Bessel functions of orders 0 and 1, and the Airy function.

Near zero they are summed as power series. Further out they are integrals against a Gaussian, for
which the trapezoidal rule reaches double precision with a few dozen points.
"""

from __future__ import annotations

import cmath
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from borch._kernels.scalars import Floats, by_cases, in_double, polynomial

_NEAR = 2  # up to here the series lose at most a digit to cancellation
_FAR = 20  # from here on the asymptotic series of I is exact in double precision


def _gaussian_integral(function: Callable[[float], Any], step: float = 0.2) -> Any:
    """The integral of `exp(-s * s) * function(s)` from 0 to infinity, for an even function."""
    points = [(k + 0.5) * step for k in range(round(6.6 / step))]
    return step * sum(math.exp(-s * s) * function(s) for s in points)


def _series(order: int, x: Floats, sign: int, terms: int = 14, *, weighted: bool = False) -> Floats:
    """I for a `sign` of 1, and J for -1. `weighted` gives the regular part of K and Y."""
    coefficients = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(terms)]
    if weighted:
        digammas = list(itertools.accumulate([-np.euler_gamma, *1 / np.arange(1, terms + 1)]))
        coefficients = [
            c * (digammas[k] + digammas[k + order]) / 2 for k, c in enumerate(coefficients)
        ]
    return (x / 2) ** order * polynomial(sign * x * x / 4, coefficients)


def _logarithmic_series(order: int, x: Floats, sign: int) -> Floats:
    regular = _series(order, x, sign, weighted=True)
    return np.log(x / 2) * _series(order, x, sign) - regular + sign * order / x


def _scaled_k(order: int, z: Floats) -> Floats:
    """`exp(z) * K(z)` by Hankel's integral, for complex z too."""
    integral = _gaussian_integral(
        lambda s: (2 * s * s) ** order * (1 + s * s / 2 / z) ** (order - 0.5)
    )
    return np.sqrt(2 / z) * integral


def _hankel(order: int, x: Floats) -> Floats:
    """`J + iY`."""
    return (-1j) ** (order + 1) * (2 / math.pi) * np.exp(1j * x) * _scaled_k(order, -1j * x)


@in_double
def bessel_j(x: Floats, *, order: int) -> Floats:
    return by_cases(
        [x],
        (np.abs(x) <= _NEAR, lambda x: _series(order, x, -1)),
        (True, lambda x: np.sign(x) ** order * _hankel(order, np.abs(x)).real),
    )


@in_double
def bessel_y(x: Floats, *, order: int) -> Floats:
    return by_cases(
        [x],
        (x == 0, -np.inf),
        (x <= _NEAR, lambda x: 2 / math.pi * _logarithmic_series(order, x, -1)),
        (True, lambda x: _hankel(order, x).imag),
    )


@in_double
def scaled_k(x: Floats, *, order: int) -> Floats:
    return by_cases(
        [x],
        (x == 0, np.inf),
        (x <= _NEAR, lambda x: (-1) ** (order + 1) * np.exp(x) * _logarithmic_series(order, x, 1)),
        (True, lambda x: _scaled_k(order, x)),
    )


@in_double
def modified_k(x: Floats, *, order: int) -> Floats:
    return np.exp(-x) * scaled_k(x, order=order)


def _asymptotic_i(order: int, x: Floats) -> Floats:
    ratios = [((2 * k - 1) ** 2 - 4 * order) / (8 * k) for k in range(1, 30)]
    series = polynomial(1 / np.abs(x), np.cumprod([1, *ratios]).tolist())
    return np.sign(x) ** order * series / np.sqrt(math.tau * np.abs(x))


@in_double
def scaled_i(x: Floats, *, order: int) -> Floats:
    return by_cases(
        [x],
        (np.abs(x) < _FAR, lambda x: np.exp(-np.abs(x)) * _series(order, x, 1, 40)),
        (True, lambda x: _asymptotic_i(order, x)),
    )


def modified_i(x: Floats, *, order: int) -> Floats:
    # The exponential is in the input's precision, so that it overflows where PyTorch's does.
    return np.exp(np.abs(x)) * scaled_i(x, order=order)


def _airy_series(x: Floats) -> Floats:
    coefficients = [3 ** (-2 / 3) / math.gamma(2 / 3), -(3 ** (-1 / 3)) / math.gamma(1 / 3), 0]
    for power in range(3, 72):
        coefficients.append(coefficients[power - 3] / (power * (power - 1)))
    return polynomial(x, coefficients)


def _airy_integral(z: Floats) -> Floats:
    frequency = z**-0.75 / 3
    integral = _gaussian_integral(lambda s: np.cos(frequency * s**3), 0.1)
    return np.exp(-2 / 3 * z * np.sqrt(z)) / (math.pi * z**0.25) * integral


def _airy_of_negative(x: Floats) -> Floats:
    turn = cmath.exp(1j * math.pi / 3)
    return 2 * (turn * _airy_integral(-x * turn)).real


@in_double
def airy_ai(x: Floats) -> Floats:
    return by_cases(
        [x],
        (np.isinf(x), np.nan),
        (x > _NEAR, _airy_integral),
        (x > -5, _airy_series),
        (True, _airy_of_negative),
    )
