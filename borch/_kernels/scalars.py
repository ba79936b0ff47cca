"""Helpers for the kernels of special functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]


def mapped(function: Callable[[float], float], x: Floats) -> Floats:
    """Apply a function of the standard library that numpy lacks. The result is float64."""
    return np.fromiter(map(function, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def in_double(kernel: Callable[..., Floats]) -> Callable[..., Floats]:
    """Give `kernel` its arrays broadcast, flat and in float64, and round its result back."""

    @functools.wraps(kernel)
    def run(*arrays: Floats, **options: Any) -> Floats:
        stretched = np.broadcast_arrays(*arrays)
        result = kernel(*[each.astype(np.float64).ravel() for each in stretched], **options)
        return result.astype(arrays[0].dtype, copy=False).reshape(stretched[0].shape)

    return run


def by_cases(arrays: Sequence[Floats], *cases: tuple[Any, float | Callable[..., Floats]]) -> Floats:
    """For each element, the value or function of the first case that holds, or else NaN."""
    result, undecided = np.full(arrays[0].shape, np.nan), np.ones(arrays[0].shape, bool)
    for condition, outcome in cases:
        chosen = undecided & condition
        if chosen.any():
            result[chosen] = outcome(*[a[chosen] for a in arrays]) if callable(outcome) else outcome
            undecided &= ~chosen
    return result


def polynomial(x: Any, coefficients: Sequence[Any]) -> Any:
    """Evaluate by Horner's rule. The constant term comes first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total
