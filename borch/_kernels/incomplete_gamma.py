"""The regularised incomplete gamma functions."""

from __future__ import annotations

import itertools
import math

import numpy as np

from borch._kernels.erf import erfc
from borch._kernels.gamma import lgamma, stirling_error
from borch._kernels.scalars import Floats, by_cases, in_double, polynomial

_TOLERANCE = 1e-15
_LARGE_SHAPE = 1e4  # the iterations grow with the root of the shape, so above this Temme takes over


def _excess(a: Floats, x: Floats) -> Floats:
    """`x / a - 1 - log(x / a)`."""
    gap = (x - a) / a
    return gap - np.where(gap > -0.5, np.log1p(gap), np.log(x / a))


def _weight(a: Floats, x: Floats) -> Floats:
    """`x ** a * exp(-x) / gamma(a)`."""
    by_stirling = np.sqrt(a / math.tau) * np.exp(-a * _excess(a, x) - stirling_error(a))
    return np.where(a < 10, np.exp(a * np.log(x) - x - lgamma(a)), by_stirling)


def _lower_by_series(a: Floats, x: Floats) -> Floats:
    term = total = 1 / a
    for k in itertools.count(1):
        term = term * x / (a + k)
        total = total + term
        if not (term > total * _TOLERANCE / 100).any():
            break
    return total * _weight(a, x)


def _upper_by_fraction(a: Floats, x: Floats) -> Floats:
    """Legendre's continued fraction, summed by Steed's method."""
    total = change = ratio = 1 / (x + 1 - a)
    for k in itertools.count(1):
        denominator = x + 1 - a + 2 * k
        numerator = k * (a - k) * ratio
        ratio = 1 / (denominator + numerator)
        change = -change * numerator * ratio
        total = total + change
        if not (np.abs(change) > total * _TOLERANCE / 10).any():
            break
    return total * _weight(a, x)


def _by_temme(a: Floats, x: Floats, side: int) -> Floats:
    """Two terms of the expansion that is uniform in x. `side` is 1 for the upper function."""
    gap = (x - a) / a
    eta = np.copysign(np.sqrt(2 * _excess(a, x)), gap)
    far = 1 / gap - 1 / eta + (eta**-3 - gap**-3 - gap**-2 - 1 / (12 * gap)) / a
    near = polynomial(eta, (-1 / 3, 1 / 12, -2 / 135, 1 / 864)) - (1 / 540 + eta / 288) / a
    remainder = np.exp(-a * eta * eta / 2) / np.sqrt(math.tau * a)
    remainder *= np.where(np.abs(eta) < 0.01, near, far)
    return erfc(side * eta * np.sqrt(a / 2)) / 2 + side * remainder


@in_double
def incomplete_gamma(a: Floats, x: Floats, *, upper: bool) -> Floats:
    """The share of the gamma distribution with shape `a` that lies below `x`, or above it."""
    undefined = (a < 0) | (x < 0) | ((a == 0) & ~(x > 0)) | (np.isinf(a) & np.isinf(x))
    by_series = x < a + 1
    share = by_cases(
        [a, x],
        (undefined, np.nan),
        ((a == 0) | np.isinf(x), float(not upper)),
        ((x == 0) | np.isinf(a), float(upper)),
        (np.isnan(a + x), np.nan),
        (a > _LARGE_SHAPE, lambda a, x: _by_temme(a, x, 1 if upper else -1)),
        (by_series, lambda a, x: 1 - _lower_by_series(a, x) if upper else _lower_by_series(a, x)),
        (True, lambda a, x: _upper_by_fraction(a, x) if upper else 1 - _upper_by_fraction(a, x)),
    )
    return share.clip(0, 1)
