"""How gamma and beta samples move with their shape parameter, at a fixed quantile.

These are the approximations of Jankowiak and Obermeyer (2018) with their fitted coefficients, which
PyTorch uses too. The exact derivatives would differ from its gradients in the third digit.
"""

from __future__ import annotations

import numpy as np
from numpy.polynomial.polynomial import polyval2d, polyval3d

from borch._kernels.gamma import digamma
from borch._kernels.scalars import Floats, by_cases, in_double, polynomial

# fmt: off
_GAMMA_FIT = np.array([
    [0.16009398, -0.094634809, 0.025146376, -0.0030648343],
    [0.53487893, 0.1298071, 0.065735949, -0.0015649758],
    [0.040121004, -0.0065914022, -0.0026286047, -0.0013441777],

    [1, 0.32668115, 0.10406089, 0.0014179084],
    [0.16639465, 0.020070113, -0.0035938915, -0.00058392623],
    [0.017050642, -0.0021309326, 0.00085092367, -1.5247877e-07],
]).reshape(2, 3, 4)
_BETA_FIT = np.array([
    [1.003668233, -0.01061107488, -0.0657888334, 0.01201642863],
    [0.6336835991, -0.3557432599, 0.05486251648, -0.001465281033],
    [-0.03276231906, 0.004474107445, 0.002429354597, -0.0001557569013],
    [0.221950385, -0.3187676331, 0.01799915743, 0.01074823814],
    [-0.2951249643, 0.06219954479, 0.01535556598, 0.001550077057],
    [0.02155310298, 0.004170831599, 0.001292462449, 6.976601077e-05],
    [-0.05980841433, 0.008441916499, 0.01085618172, 0.002319392565],
    [0.02911413504, 0.01400243777, -0.002721828457, 0.000751041181],
    [0.005900514878, -0.001936558688, -9.495446725e-06, 5.385558597e-05],

    [1, -0.02924021934, -0.04438342661, 0.007285809825],
    [0.6357567472, -0.3473456711, 0.05454656494, -0.002407477521],
    [-0.03301322327, 0.004845219414, 0.00231480583, -0.0002307248149],
    [0.5925320577, -0.1757678135, 0.01505928619, 0.000564515273],
    [0.1014815858, -0.06589186703, 0.01272886114, -0.0007316646956],
    [-0.007258481865, 0.001096195486, 0.0003934994223, -4.12701925e-05],
    [0.06469649321, -0.0236701437, 0.002902096474, -5.896963079e-05],
    [0.001925008108, -0.002869809258, 0.0008000589141, -6.063713228e-05],
    [-0.0003477407336, 6.959756487e-05, 1.097287507e-05, -1.650964693e-06],
]).reshape(2, 3, 3, 4)
# fmt: on


def _stirling_factor(x: Floats) -> Floats:
    return polynomial(1 / x, (1, 1 / 12, 1 / 288))


def _orders(count: int) -> Floats:
    """The indices of a series' terms, as a column."""
    return np.arange(count)[:, None]


def _running_product(factors: Floats) -> Floats:
    """Terms that start at 1 and are each the one before times the next factor."""
    return np.concatenate([np.ones_like(factors[:1]), factors.cumprod(0)])


def _gamma_near_zero(a: Floats, x: Floats) -> Floats:
    k = _orders(6)
    terms = _running_product(-x / k[1:]) / (a + k) * (1 / (a + k) + digamma(a) - np.log(x))
    return np.nan_to_num(x**a * terms.sum(0) / (x ** (a - 1) * np.exp(-x)))


def _gamma_near_mean(a: Floats, x: Floats) -> Floats:
    quadratic = polynomial(x, (a * (107 + 1440 * a), 318 + 3600 * a, -720 - 65 / a))
    return polynomial(a, (1, 24, 288)) * quadratic / (1244160 * a**4)


def _gamma_saddle(a: Floats, x: Floats) -> Floats:
    gap, log_ratio, width = x - a, np.log(x / a), np.sqrt(8 * a)
    bend = np.sign(gap) * (gap - a * log_ratio) ** -1.5 - width / gap
    return _stirling_factor(a) * x / width * (4 * (a + x) / (width * gap**2) - log_ratio * bend)


def _gamma_fitted(a: Floats, x: Floats) -> Floats:
    top, bottom = (polyval2d(np.log(x / a), np.log(a), each) for each in _GAMMA_FIT)
    return np.exp(top / bottom)


@in_double
def standard_gamma(a: Floats, x: Floats) -> Floats:
    return by_cases(
        [a, x],
        (x < 0.8, _gamma_near_zero),
        (a <= 8, _gamma_fitted),
        (np.abs(x - a) <= a / 10, _gamma_near_mean),
        (True, _gamma_saddle),
    )


def _beta_near_zero(x: Floats, a: Floats, b: Floats) -> Floats:
    k, offset = _orders(11), digamma(a) - digamma(a + b) - np.log(x)
    terms = _running_product((k[1:] - b) * x / k[1:]) / (a + k) * (offset + 1 / (a + k))
    return np.nan_to_num(x * (1 - x) ** -b * terms.sum(0))


def _beta_near_one(x: Floats, a: Floats, b: Floats) -> Floats:
    # A complex step differentiates the terms by `a`, also where one of their factors is zero.
    k, step = _orders(9), 1e-30
    terms = (_running_product((k[1:] - a - step * 1j) * (1 - x) / k[1:]) / (b + k)).sum(0)
    series = terms.imag / step + (digamma(a + b) - digamma(a)) * terms.real
    return np.nan_to_num(x ** (1 - a) * series)


def _beta_near_mean(x: Floats, a: Floats, b: Floats) -> Floats:
    by_power_of_a = (
        47 * x * b**4,
        (43 + 20 * (16 + 27 * b) * x) * b**3,
        (177 + 540 * b - 270 * x) * b**2,
        (453 + 1620 * b * (1 - x) - 455 * x) * b,
        (1 - x) * (1080 * b - 88),
    )
    scale = (1 + 12 * a) * (1 + 12 * b) / (1 + 12 * (a + b)) / (12960 * a**3 * (b * (a + b)) ** 2)
    return scale * polynomial(a, by_power_of_a) / (1 - x)


def _beta_saddle(x: Floats, a: Floats, b: Floats) -> Floats:
    total = a + b
    gap, width, log_ratio = total * x - a, np.sqrt(2 * a * b / total), np.log(a / (total * x))
    divergence = a * log_ratio + b * np.log(b / (total * (1 - x)))
    level = (a * (2 * a + b) * (x - 1) - x * b * b) * b / (width * (total * gap) ** 2)
    bend = width / gap - np.sign(gap) * divergence**-1.5 / 2
    correction = _stirling_factor(a) * _stirling_factor(b) / _stirling_factor(total)
    return -correction * x / width * (level + log_ratio * bend)


def _beta_fitted(x: Floats, a: Floats, b: Floats) -> Floats:
    point = np.log(x), np.log(a / x), np.log((a + b) * x / a)
    top, bottom = (polyval3d(*point, each) for each in _BETA_FIT)
    return top / bottom * x * (digamma(a + b) - digamma(a)) / b


@in_double
def dirichlet(x: Floats, a: Floats, total: Floats) -> Floats:
    b, edge = total - a, total * x * (1 - x)
    near_mean = np.abs(total * x - a) <= np.sqrt(a * b / (total + 1)) / 10
    return by_cases(
        [x, a, b],
        ((x <= 0.5) & (edge < 2.5), _beta_near_zero),
        ((x >= 0.5) & (edge < 0.75), _beta_near_one),
        (np.minimum(a, b) <= 6, _beta_fitted),
        (near_mean, _beta_near_mean),
        (True, _beta_saddle),
    )
