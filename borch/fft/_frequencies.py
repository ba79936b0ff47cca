"""The frequencies in a spectrum, and their order."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.dtypes import Array, DType
from borch._core.errors import mistake
from borch._core.public import namespaced
from borch._core.shapes import Ints, check_new_shape
from borch._core.tensor import Tensor, wrap
from borch._ops.creation import factory


def _frequencies(name: str, cycles: Array, duration: float, dtype: DType | None) -> Any:
    dtype = dtype or dtypes.get_default_dtype()
    if dtype.category < dtypes.FLOATING:
        raise mistake(RuntimeError, f"{name} requires a floating point or complex dtype")
    dtypes.require_kind(dtype, "f", "arange_cpu")
    return wrap(cycles.astype(dtypes.TO_NUMPY[dtype])) * float(1 / np.float64(duration))


@factory(name="fft_fftfreq", as_function=False)
def fftfreq(n: int, d: float = 1.0, *, dtype: DType | None = None) -> Any:
    """The frequency of each result of `fft`, for `n` samples that are `d` apart."""
    cycles = np.arange(*check_new_shape((n,), 8))
    cycles[(n + 1) // 2 :] -= n
    return _frequencies("fftfreq", cycles, n * d, dtype)


@factory(name="fft_rfftfreq", as_function=False)
def rfftfreq(n: int, d: float = 1.0, *, dtype: DType | None = None) -> Any:
    """The frequency of each result of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies("rfftfreq", np.arange(*check_new_shape((n // 2 + 1,), 8)), n * d, dtype)


def _rolled_by_half(input: Tensor, dim: Ints | None, direction: int) -> Any:
    dims = range(input.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    return input.roll([direction * (input.size(each) // 2) for each in dims], list(dims))


@namespaced(name="fft_fftshift")
def fftshift(input: Tensor, dim: Ints | None = None) -> Any:
    """Reorder a spectrum so that its frequencies rise, with zero in the middle."""
    return _rolled_by_half(input, dim, 1)


@namespaced(name="fft_ifftshift")
def ifftshift(input: Tensor, dim: Ints | None = None) -> Any:
    """Undo `fftshift`."""
    return _rolled_by_half(input, dim, -1)
