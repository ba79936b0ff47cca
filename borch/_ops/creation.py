"""Tensors of a given shape: constants and ranges."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.device import (
    DeviceLike,
    Layout,
    MemoryFormat,
    contiguous_format,
    preserve_format,
    require_cpu,
    require_strided,
)
from borch._core.dtypes import TO_NUMPY, Array, DType, Number
from borch._core.errors import mistake
from borch._core.mutation import cast
from borch._core.public import Public, publish
from borch._core.shapes import Ints, Shape, check_new_shape, unpack_ints
from borch._core.state import quiet
from borch._core.strides import follow_layout, format_order, in_order
from borch._core.tensor import Tensor, set_requires_grad, wrap


def check_placement(layout: Layout | None, device: DeviceLike | None, pin_memory: bool) -> None:
    require_strided(layout)
    require_cpu(device)
    if pin_memory:
        message = (
            "pin_memory=True requires a CUDA or other accelerator backend; "
            "no pinned memory allocator is available on this system."
        )
        raise mistake(RuntimeError, message, "device.absent", device="accelerator")


def finish(made: Array | Tensor, requires_grad: bool) -> Tensor:
    tensor = made if isinstance(made, Tensor) else wrap(made)
    if requires_grad:
        set_requires_grad(tensor, True, "Only Tensors of floating point and complex dtype")
    return tensor


def factory(
    *, as_method: bool = False, out: bool = True, **options: Any
) -> Callable[[Public], Public]:
    """Publish a function that builds an array or tensor, adding the keywords of every factory.

    These are layout, device, requires_grad and pin_memory. `out=` supplies the dtype.
    """

    def declare(build: Public) -> Public:
        def create(
            *args: Any,
            layout: Layout | None = None,
            device: DeviceLike | None = None,
            requires_grad: bool | None = False,
            pin_memory: bool | None = False,
            **kwargs: Any,
        ) -> Tensor:
            check_placement(layout, device, bool(pin_memory))
            return finish(quiet().run(build, *args, **kwargs), bool(requires_grad))

        create.__doc__ = build.__doc__
        return publish(
            create, like=build, keywords=create, as_function=not as_method, as_method=as_method,
            out="dtype" if out and not as_method else None, **options,
        )  # fmt: skip

    return declare


def blank(shape: Sequence[int], dtype: DType | None) -> Array:
    """Zeros. `empty` gives these too, so that no run depends on what was in memory."""
    dtype = dtype or dtypes.get_default_dtype()
    return np.zeros(check_new_shape(tuple(shape), dtype.itemsize), TO_NUMPY[dtype])


def blank_like(input: Tensor, dtype: DType | None, memory_format: MemoryFormat | None) -> Array:
    array = blank(input._array.shape, dtype or input.dtype)
    if memory_format is not None and memory_format is not preserve_format:
        return in_order(array, format_order(memory_format, array.ndim))
    return array if input._array.flags.c_contiguous else follow_layout(array, (input._array,))


def _filled(array: Array, value: Number) -> Array:
    array[...] = dtypes.checked_number(value, dtypes.FROM_NUMPY[array.dtype])
    return array


@factory()
def empty(
    *sizes: Ints,
    size: Ints | None = None,
    dtype: DType | None = None,
    memory_format: MemoryFormat | None = None,
) -> Array:
    """A tensor whose elements are yet to be written."""
    array = blank(unpack_ints("empty", "size", sizes, size), dtype)
    return in_order(array, format_order(memory_format or contiguous_format, array.ndim))


@factory()
def zeros(*sizes: Ints, size: Ints | None = None, dtype: DType | None = None) -> Array:
    """A tensor of zeros."""
    shape = unpack_ints("zeros", "size", sizes, size)
    if min(shape, default=0) < 0:
        raise mistake(
            RuntimeError,
            "zeros: Dimension size must be non-negative.",
            "shape.negative",
            shape=shape,
        )
    return blank(shape, dtype)


@factory()
def ones(*sizes: Ints, size: Ints | None = None, dtype: DType | None = None) -> Array:
    """A tensor of ones."""
    return _filled(blank(unpack_ints("ones", "size", sizes, size), dtype), 1)


@factory()
def full(size: Sequence[int], fill_value: Number, *, dtype: DType | None = None) -> Array:
    """A tensor with one value everywhere."""
    return _filled(blank(size, dtype or dtypes.dtype_of_number(fill_value)), fill_value)


def _derive_constant(name: str, value: int) -> None:
    def like(
        input: Tensor, *, dtype: DType | None = None, memory_format: MemoryFormat | None = None
    ) -> Array:
        array = blank_like(input, dtype, memory_format)
        return _filled(array, value) if value else array

    def new(
        input: Tensor, *sizes: Ints, size: Ints | None = None, dtype: DType | None = None
    ) -> Array:
        array = blank(unpack_ints(f"new_{name}", "size", sizes, size), dtype or input.dtype)
        return _filled(array, value) if value else array

    like.__doc__ = f"`{name}` with the shape and dtype of `input`."
    new.__doc__ = f"`{name}` with the dtype of this tensor."
    factory(name=f"{name}_like", out=False)(like)
    factory(name=f"new_{name}", as_method=True)(new)


for _name, _value in (("empty", 0), ("zeros", 0), ("ones", 1)):
    _derive_constant(_name, _value)


@factory(out=False)
def full_like(
    input: Tensor,
    fill_value: Number,
    *,
    dtype: DType | None = None,
    memory_format: MemoryFormat | None = None,
) -> Array:
    """`full` with the shape and dtype of `input`."""
    return _filled(blank_like(input, dtype, memory_format), fill_value)


@factory(as_method=True)
def new_full(
    input: Tensor, size: Sequence[int], fill_value: Number, *, dtype: DType | None = None
) -> Array:
    """`full` with the dtype of this tensor."""
    return _filled(blank(size, dtype or input.dtype), fill_value)


@factory(overloaded=True)
def eye(n: int, m: int | None = None, *, dtype: DType | None = None) -> Array:
    """A matrix with ones on its diagonal and zeros elsewhere."""
    shape: Shape = (n, n if m is None else m)
    for name, size in zip("nm", shape, strict=True):
        if size < 0:
            raise mistake(RuntimeError, f"{name} must be greater or equal to 0, got {size}")
    array = blank(shape, dtype)
    np.fill_diagonal(array, 1)
    return array


@factory(overloaded=True)
def arange(
    start: float | None = None,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
) -> Array:
    """The values from `start` up to but not including `end`. One argument is the end."""
    if end is None:
        start, end = 0, start
    if end is None:
        raise mistake(TypeError, "arange() received an invalid combination of arguments - got ()")
    start = 0 if start is None else start
    whole = all(isinstance(each, int) for each in (start, end, step))
    dtype = dtype or (dtypes.int64 if whole else dtypes.get_default_dtype())
    dtypes.require_kind(dtype, "if", "arange_cpu")
    if not step:
        raise mistake(RuntimeError, "step must be nonzero")
    if not (math.isfinite(start) and math.isfinite(end)):
        raise mistake(RuntimeError, f"unsupported range: {start:g} -> {end:g}")
    if not (step > 0 and end >= start) and not (step < 0 and end <= start):
        raise mistake(RuntimeError, "upper bound and lower bound inconsistent with step sign")
    if dtype is dtypes.int64:
        start, end, step = int(start), int(end), int(step)
        if not step:
            raise mistake(ValueError, "step must be nonzero")
    span = -((start - end) // step) if dtype is dtypes.int64 else (end - start) / step
    if not span < 2**63:
        raise mistake(RuntimeError, "invalid size, possible overflow?")
    (count,) = check_new_shape((math.ceil(span),), 8)
    if dtype.category == dtypes.INTEGER:
        return cast(int(start) + int(step) * np.arange(count, dtype=np.int64), dtype)
    return cast(start + step * np.arange(count, dtype=np.float64), dtype)


def evenly_spaced(
    name: str, start: Tensor | Number, end: Tensor | Number, steps: int, dtype: DType | None
) -> tuple[Array, DType]:
    """The points of `linspace` in double precision, and the dtype that they are meant for."""
    for bound in (start, end):
        if isinstance(bound, Tensor) and bound.ndim:
            raise mistake(RuntimeError, f"{name} only supports 0-dimensional start and end tensors")
    first, last = (each.item() if isinstance(each, Tensor) else each for each in (start, end))
    if steps < 0:
        raise mistake(RuntimeError, "number of steps must be non-negative")
    inferred = dtypes.floating(dtypes.common_dtype((first, last)))
    if dtype is not None and inferred.is_complex and not dtype.is_complex:
        message = f"torch.{name}(): inferred dtype {inferred.title} can't be safely cast to passed dtype {dtype.title}"
        raise mistake(RuntimeError, message)
    dtype = dtype or inferred
    wide = np.complex128 if dtype.is_complex else np.float64
    low, high = (dtypes.checked_number(each, dtype) for each in (first, last))
    if steps <= 1:
        return np.full(steps, low, wide), dtype
    dtypes.require_kind(dtype, "ifc", f"{name}_cpu")
    if dtype.category == dtypes.INTEGER:
        low, high = low.astype(wide), high.astype(wide)
    step, index = (
        ((high - low) / (steps - 1)).astype(wide),
        np.arange(*check_new_shape((steps,), 8)),
    )
    # Each half is measured from its own end, so that both ends are exact.
    return np.where(
        index < steps // 2, wide(low) + step * index, wide(high) - step * index[::-1]
    ), dtype


@factory(overloaded=True)
def linspace(
    start: Tensor | Number, end: Tensor | Number, steps: int, *, dtype: DType | None = None
) -> Array:
    """`steps` evenly spaced values from `start` to `end`, both included."""
    return cast(*evenly_spaced("linspace", start, end, steps, dtype))
