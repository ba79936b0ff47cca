"""Copies and conversions between dtypes, devices and memory formats."""

from __future__ import annotations

from typing import Any

from borch._core import dtypes
from borch._core.device import (
    Device,
    DeviceLike,
    MemoryFormat,
    channels_last,
    contiguous_format,
    no_accelerator,
    no_backend,
    preserve_format,
    require_cpu,
)
from borch._core.dtypes import Array, DType
from borch._core.errors import mistake, type_name
from borch._core.levels import cut_off
from borch._core.mutation import cast
from borch._core.primitive import primitive
from borch._core.public import export_methods, method, op
from borch._core.state import deferred, transforms
from borch._core.strides import copied, follow_layout, has_format
from borch._core.tensor import Tensor, detached
from borch._ops.one_hot import selection_of


@primitive("CloneBackward0", input=lambda grad: grad, keep_layout=True)
def _clone(input: Array, memory_format: MemoryFormat) -> Array:
    return copied(input, memory_format)


@op()
def clone(input: Tensor, *, memory_format: MemoryFormat | None = None) -> Any:
    """Copy the elements. Gradients still flow back to the original."""
    return _clone(input, memory_format or preserve_format)


@method()
def contiguous(input: Tensor, memory_format: MemoryFormat = contiguous_format) -> Any:
    """Return the tensor if it is stored in order without gaps, and otherwise a copy that is."""
    if has_format(input._array, memory_format):
        return input
    if memory_format is preserve_format:
        raise mistake(
            RuntimeError, "preserve memory format is unsupported by the contiguous operator"
        )
    return _clone(input, memory_format)


@primitive("ToCopyBackward0", input=lambda grad: grad, keep_layout=True)
def _to_copy(input: Array, dtype: DType, memory_format: MemoryFormat) -> Array:
    converted = cast(input, dtype)
    if converted is input or memory_format is not preserve_format:
        return copied(converted, memory_format)
    return converted if input.flags.c_contiguous else follow_layout(converted, (input,))


def converted(input: Tensor, dtype: DType | None) -> Tensor:
    """`input` in `dtype`: itself if it has that dtype already, or if `dtype` is None."""
    if dtype is None or dtype is input.dtype:
        return input
    if deferred and (selection := selection_of(input)):
        return selection.converted(dtype)
    result: Tensor = _to_copy(input, dtype, preserve_format)
    return result


def parse_to(
    args: tuple[Any, ...], device: Any, dtype: Any
) -> tuple[DType | None, tuple[Any, ...]]:
    """Read the leading arguments of `to`. Return the dtype, and the flags that follow."""
    rest = list(args)
    if rest and isinstance(rest[0], Tensor):
        dtype = rest.pop(0).dtype
    else:
        if rest and (rest[0] is None or isinstance(rest[0], Device | str) or type(rest[0]) is int):
            device = rest.pop(0)
        if rest and (
            rest[0] is None or isinstance(rest[0], DType) or rest[0] in tuple(dtypes.PYTHON_TYPES)
        ):
            dtype = rest.pop(0)
    if len(rest) > 2 or not all(isinstance(flag, bool) for flag in rest):
        got = ", ".join(map(type_name, args))
        message = (
            f"to() received an invalid combination of arguments - got ({got}), but expected one of:"
        )
        details = {"parameter": "dtype", "expected": "torch.dtype", "found": type_name(rest[0])}
        raise mistake(
            TypeError,
            f"{message}\n * (device, dtype)\n * (dtype)\n * (tensor)",
            "argument.type",
            **details,
        )
    require_cpu(device)
    return dtypes.PYTHON_TYPES.get(dtype, dtype), tuple(rest)


@method(overloaded=True)
def to(
    input: Tensor,
    *args: Any,
    device: DeviceLike | None = None,
    dtype: DType | None = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: MemoryFormat | None = None,
) -> Any:
    """Convert to a dtype, a device, or those of another tensor. Copies only if it must."""
    dtype, flags = parse_to(args, device, dtype)
    memory_format = memory_format or preserve_format
    in_format = memory_format is preserve_format or has_format(input._array, memory_format)
    if memory_format is contiguous_format:
        in_format = (
            input.ndim != 4 or not input.is_contiguous(channels_last) or input.is_contiguous()
        )
    if (dtype is None or dtype is input.dtype) and in_format and not (copy or flags[1:] == (True,)):
        return input
    if deferred and memory_format is preserve_format and (selection := selection_of(input)):
        return selection.converted(dtype or input.dtype)
    return _to_copy(input, dtype or input.dtype, memory_format)


def _shorthand(name: str, dtype: DType) -> None:
    def convert(input: Tensor, *, memory_format: MemoryFormat | None = None) -> Any:
        return (
            converted(input, dtype)
            if memory_format is None
            else to(input, dtype, memory_format=memory_format)
        )

    convert.__doc__ = f"Convert to {dtype}."
    method(name=name)(convert)


for _name, _dtype in dtypes.ALIASES.items():
    _shorthand(_name, _dtype)
for _dtype in (dtypes.bool_, dtypes.uint8, dtypes.int8, dtypes.bfloat16):
    _shorthand(_dtype.title.lower(), _dtype)


@method()
def type_as(input: Tensor, other: Tensor) -> Tensor:
    """Convert to the dtype of `other`."""
    return converted(input, other.dtype)


@method()
def cpu(input: Tensor, memory_format: MemoryFormat | None = None) -> Any:
    """Return the tensor, which is on the CPU already."""
    return input if memory_format is None else to(input, memory_format=memory_format)


@method()
def cuda(
    input: Tensor, device: Any = None, non_blocking: bool = False, memory_format: Any = None
) -> Tensor:
    """Fail as PyTorch does on a machine without a GPU."""
    raise no_backend("cuda")


@method()
def pin_memory(input: Tensor, device: Any = None) -> Tensor:
    """Fail as PyTorch does on a machine without a GPU."""
    raise no_accelerator()


@op()
def detach(input: Tensor) -> Tensor:
    """The same elements without their history. No gradient flows through the result."""
    return cut_off(input) if transforms else detached(input)


@method()
def detach_(input: Tensor) -> Tensor:
    """Cut this tensor from its history, making it a leaf."""
    if input._view is not None:
        raise mistake(RuntimeError, "Can't detach views in-place. Use detach() instead.")
    if transforms:
        input._array = cut_off(input)._array
    input._edge = None
    return input


export_methods("detach_")
