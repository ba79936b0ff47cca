"""GELU and its slope, exact and by the tanh approximation. Temporaries are reused in place."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.erf import erf
from borch._kernels.simd import accelerated

CUBIC = 0.044715
STEEPNESS = math.sqrt(2 / math.pi)
PEAK_DENSITY = 1 / math.sqrt(2 * math.pi)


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


@accelerated
def gelu(x: NDArray[Any], by_tanh: bool) -> Any:
    result = _approximate_cdf(x) if by_tanh else _normal_cdf(x)
    result *= x
    return result


@accelerated
def gelu_backward(grad: NDArray[Any], x: NDArray[Any], by_tanh: bool) -> Any:
    """`grad * (cdf + x * density)`."""
    slope = x * x
    if by_tanh:
        cdf = _approximate_cdf(x)
        slope *= 6 * STEEPNESS * CUBIC
        slope += 2 * STEEPNESS
        slope *= cdf
        slope *= 1 - cdf
    else:
        cdf = _normal_cdf(x)
        slope *= -0.5
        slope = np.exp(slope)
        slope *= PEAK_DENSITY
    slope *= x
    slope += cdf
    slope *= grad
    return slope
