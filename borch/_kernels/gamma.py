"""The gamma function's logarithm and derivatives, and the zeta function."""

from __future__ import annotations

import math

import numpy as np

from borch._kernels.scalars import Floats, by_cases, in_double, mapped, polynomial

# The Bernoulli numbers B2, B4, ... of the asymptotic series, which start from _SHIFT.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_SHIFT = 10
_LARGEST_FINITE_LGAMMA = 2.5e305
_LARGEST_ORDER = (
    2.5e13  # beyond it, PyTorch's correction to a vanishing zeta is zero times infinity
)


def _is_pole(x: Floats) -> Floats:
    return (x <= 0) & (x == np.floor(x))


@in_double
def lgamma(x: Floats) -> Floats:
    infinite = _is_pole(x) | (x > _LARGEST_FINITE_LGAMMA)
    return np.where(infinite, np.inf, mapped(math.lgamma, np.where(infinite, 1, x)))


def stirling_error(x: Floats) -> Floats:
    """What Stirling's formula leaves of `lgamma(x)`, for x of 10 or more."""
    terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
    return polynomial(1 / (x * x), terms) / x


def _positive_digamma(x: Floats) -> Floats:
    far = x + _SHIFT
    series = polynomial(1 / (far * far), [0, *[b / (2 * k) for k, b in enumerate(_BERNOULLI, 1)]])
    return np.log(far) - 0.5 / far - series - sum(1 / (x + k) for k in reversed(range(_SHIFT)))


@in_double
def digamma(x: Floats) -> Floats:
    return by_cases(
        [x],
        (x == 0, lambda x: -1 / x),
        (x > 0, _positive_digamma),
        (~_is_pole(x), lambda x: _positive_digamma(1 - x) - np.pi / np.tan(np.pi * np.fmod(x, 1))),
    )


def _euler_maclaurin(s: Floats, q: Floats) -> Floats:
    far = q + _SHIFT
    last = far**-s
    total, term = last * far / (s - 1) + last / 2, last * s / far / 2
    for k, bernoulli in enumerate(_BERNOULLI, 1):
        total += bernoulli * term
        term = term * (s + 2 * k - 1) / far * (s + 2 * k) / far / ((2 * k + 1) * (2 * k + 2))
    return total + sum((q + k) ** -s for k in reversed(range(_SHIFT)))


def _zeta_of_negative(s: Floats, q: Floats) -> Floats:
    """For whole s. The terms with a negative base are a difference of two positive series."""
    fraction = q - np.floor(q)
    mirrored = _euler_maclaurin(s, 1 - fraction) - _euler_maclaurin(s, 1 - q)
    return _euler_maclaurin(s, fraction) + (-1) ** s * mirrored


@in_double
def zeta(s: Floats, q: Floats) -> Floats:
    """Hurwitz's zeta function: the sum of `(q + k) ** -s` over k from 0."""
    total = by_cases(
        [s, q],
        (s == 1, np.inf),
        (s < 1, np.nan),
        (_is_pole(q), np.inf),
        (q > 0, _euler_maclaurin),
        (s == np.floor(s), _zeta_of_negative),
    )
    return np.where((total == 0) & (s > _LARGEST_ORDER), np.nan, total)


def _trigamma(x: Floats) -> Floats:
    # PyTorch reflects in the input's precision, so that the poles below zero are large but finite.
    reflected = x < 0.5
    series = zeta(np.array(2, x.dtype), np.where(reflected, 1 - x, x))
    return np.where(reflected, np.square(np.pi / np.sin(np.pi * x)) - series, series)


def polygamma(n: int, x: Floats) -> Floats:
    if n < 2:
        return _trigamma(x) if n else digamma(x)
    factorial = np.exp(math.lgamma(n + 1)).astype(x.dtype)
    return (factorial if n % 2 else -factorial) * zeta(np.array(n + 1, x.dtype), x)
