"""GELU and its slope, exact and by the tanh approximation. Temporaries are reused in place."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels import tables
from borch._kernels.erf import erf
from borch._kernels.simd import accelerated

CUBIC = 0.044715
STEEPNESS = math.sqrt(2 / math.pi)
PEAK_DENSITY = 1 / math.sqrt(2 * math.pi)
_FEWEST_FOR_TABLE = 4096


def _from_odd(curve: Any) -> Any:
    """Turn a curve from -1 to 1 into one from 0 to 1."""
    curve += 1
    curve *= 0.5
    return curve


def _normal_cdf(x: NDArray[Any]) -> Any:
    return _from_odd(erf(np.asarray(x * math.sqrt(0.5))))


def _approximate_cdf(x: NDArray[Any]) -> Any:
    inner = x * x
    inner *= STEEPNESS * CUBIC
    inner += STEEPNESS
    inner *= x
    return _from_odd(np.tanh(inner))


def _slope(x: NDArray[Any]) -> Any:
    """`cdf + x * density`."""
    slope = np.exp(x * x * -0.5)
    slope *= PEAK_DENSITY
    slope *= x
    slope += _normal_cdf(x)
    return slope


def _approximate_slope(x: NDArray[Any]) -> Any:
    cdf, slope = _approximate_cdf(x), x * x
    slope *= 6 * STEEPNESS * CUBIC
    slope += 2 * STEEPNESS
    slope *= cdf
    slope *= 1 - cdf
    slope *= x
    slope += cdf
    return slope


@functools.cache
def _tables() -> tuple[NDArray[Any], NDArray[Any]]:
    """The tangents of the cdf and of the slope."""
    x = tables.knots()
    cdf, density = _normal_cdf(x), np.exp(x * x * -0.5) * PEAK_DENSITY
    # Where erf rounds to 1 in single precision, PyTorch's cdf is exactly 0 or 1.
    inside = abs((2 * cdf - 1).astype(np.float32)) < 1
    cdf = np.where(inside, cdf, x > 0)
    of_slope = tables.tangents(cdf + x * density, density * (2 - x * x))
    return tables.tangents(cdf, density * inside), of_slope


def _suits_table(x: NDArray[Any], by_tanh: bool) -> bool:
    return x.size >= _FEWEST_FOR_TABLE and x.dtype == np.float32 and not by_tanh


@accelerated
def gelu(x: NDArray[Any], by_tanh: bool) -> Any:
    if _suits_table(x, by_tanh):
        return tables.scaled_lookup(_tables()[0], x, x, _normal_cdf)
    result = _approximate_cdf(x) if by_tanh else _normal_cdf(x)
    result *= x
    return result


@accelerated
def gelu_backward(grad: NDArray[Any], x: NDArray[Any], by_tanh: bool) -> Any:
    if _suits_table(x, by_tanh) and grad.shape == x.shape:
        return tables.scaled_lookup(_tables()[1], x, grad, _slope)
    slope = _approximate_slope(x) if by_tanh else _slope(x)
    slope *= grad
    return slope
