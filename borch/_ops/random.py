"""Random tensors, with PyTorch's numbers for the same seed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from borch._core import distributions, dtypes
from borch._core.device import MemoryFormat
from borch._core.dtypes import FROM_NUMPY, Array, DType
from borch._core.errors import mistake
from borch._core.generator import Generator, default_generator
from borch._core.mutation import cast, update
from borch._core.public import method
from borch._core.shapes import Ints, unpack_ints
from borch._core.tensor import Tensor, wrap
from borch._ops.arithmetic import zero_gradient
from borch._ops.creation import blank, blank_like, factory


def fill_in_memory_order(array: Array, draw: Callable[[int, DType], Array]) -> None:
    """Fill `array` with `draw(count, dtype)`. A complex number takes two draws."""
    if array.dtype.kind == "c":
        array = array[..., None].view(array.real.dtype)
    ordered = array.transpose(sorted(range(array.ndim), key=lambda dim: -array.strides[dim]))
    dtype = FROM_NUMPY[array.dtype]
    ordered[...] = cast(draw(array.size, dtype), dtype).reshape(ordered.shape)


@update("UniformBackward0", input=zero_gradient)
def _uniform(input: Array, low: float, high: float, generator: Generator) -> None:
    dtypes.require_kind(FROM_NUMPY[input.dtype], "fc", "check_uniform_bounds")
    if not low <= high:
        raise mistake(
            RuntimeError,
            f"uniform_ expects to return a [from, to) range, but found from={low:g} > to={high:g}",
        )
    fill_in_memory_order(
        input, lambda count, dtype: distributions.uniform(generator, count, dtype, low, high)
    )


@method()
def uniform_(
    input: Tensor,
    a: float = 0,
    to: float = 1,
    *,
    generator: Generator | None = None,
    **named: float,
) -> Tensor:
    """Fill with uniform values from `from` up to `to`."""
    low = named.pop("from", a)
    if named:
        raise mistake(
            TypeError, f"uniform_() got an unexpected keyword argument '{next(iter(named))}'"
        )
    return _uniform.in_place(input, low, to, generator or default_generator)


@update("NormalBackward0", input=zero_gradient)
def _normal(input: Array, mean: float, std: float, generator: Generator) -> None:
    if not std >= 0:
        raise mistake(RuntimeError, f"normal expects std >= 0.0, but found std {std:g}")
    dtypes.require_kind(FROM_NUMPY[input.dtype], "fc", "normal_kernel_cpu")
    spread, contiguous = (
        std / math.sqrt(2) if input.dtype.kind == "c" else std,
        input.flags.c_contiguous,
    )
    fill_in_memory_order(
        input,
        lambda count, dtype: distributions.normal(
            generator, count, dtype, mean, spread, contiguous
        ),
    )


@method()
def normal_(
    input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values from a normal distribution."""
    return _normal.in_place(input, mean, std, generator or default_generator)


def _declare_factories(name: str, fill: Callable[..., Tensor], what: str) -> None:
    def sized(
        *sizes: Ints,
        size: Ints | None = None,
        generator: Generator | None = None,
        dtype: DType | None = None,
    ) -> Tensor:
        return fill(wrap(blank(unpack_ints(name, "size", sizes, size), dtype)), generator=generator)

    def like(
        input: Tensor,
        *,
        generator: Generator | None = None,
        dtype: DType | None = None,
        memory_format: MemoryFormat | None = None,
    ) -> Tensor:
        return fill(wrap(blank_like(input, dtype, memory_format)), generator=generator)

    sized.__doc__, like.__doc__ = (
        f"A tensor of {what}.",
        f"`{name}` with the shape and dtype of `input`.",
    )
    factory(name=name)(sized)
    factory(name=f"{name}_like", out=False)(like)


_declare_factories("rand", uniform_, "uniform values from 0 up to 1")
_declare_factories("randn", normal_, "standard normal values")


@update("RandomBackward0", input=zero_gradient)
def _integers(input: Array, low: int, high: int, generator: Generator) -> None:
    if low >= high:
        raise mistake(
            RuntimeError,
            f"random_ expects 'from' to be less than 'to', but got from={low} >= to={high}",
        )
    fill_in_memory_order(
        input, lambda count, dtype: distributions.integers(generator, count, low, high)
    )


@factory(overloaded=True)
def randint(
    low: int = 0,
    high: Ints | None = None,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
) -> Tensor:
    """A tensor of integers from `low` up to but not including `high`. `low` may be left out."""
    if size is None and isinstance(high, tuple):
        low, high, size = 0, low, high
    elif high is None:
        low, high = 0, low
    if size is None or not isinstance(high, int):
        raise mistake(
            TypeError,
            "randint() received an invalid combination of arguments - expected (low, high, size) with size a tuple",
        )
    return _integers.in_place(
        wrap(blank(size, dtype or dtypes.int64)), low, high, generator or default_generator
    )


@factory()
def randperm(n: int, *, generator: Generator | None = None, dtype: DType | None = None) -> Any:
    """The integers from 0 to `n - 1` in random order."""
    if n < 0:
        raise mistake(RuntimeError, f"n must be non-negative, got{n}")
    result = blank((n,), dtype or dtypes.int64)
    result[...] = distributions.permutation(generator or default_generator, n)
    return result


@update("BernoulliBackward2", input=zero_gradient)
def _bernoulli(input: Array, p: Array | float, generator: Generator) -> None:
    if not isinstance(p, np.ndarray):
        if not 0 <= p <= 1:
            raise mistake(RuntimeError, f"bernoulli_ expects p to be in [0, 1], but got p={p:g}")
        fill_in_memory_order(input, lambda count, dtype: generator.unit_doubles(count) < p)
        return
    if not ((p >= 0) & (p <= 1)).all():
        raise mistake(RuntimeError, "Expected p_in >= 0 && p_in <= 1 to be true, but got false.")
    draws = np.empty_like(input, np.float64 if p.dtype == np.float64 else np.float32)
    fill_in_memory_order(draws, lambda count, dtype: distributions.unit(generator, count, dtype))
    input[...] = draws < p


@method()
def bernoulli_(
    input: Tensor, p: Tensor | float = 0.5, *, generator: Generator | None = None
) -> Tensor:
    """Fill with ones, each with probability `p`, and zeros."""
    chances = p.detach().expand_as(input) if isinstance(p, Tensor) else p
    return _bernoulli.in_place(input, chances, generator or default_generator)
