"""Ops that only exist to overwrite a tensor."""

from __future__ import annotations

from typing import Any

from borch._core import dtypes
from borch._core.dtypes import FROM_NUMPY, Array, Number
from borch._core.errors import mistake
from borch._core.mutation import Update, cast
from borch._core.public import export_methods, function, method
from borch._core.shapes import check_output_shape
from borch._core.tensor import Tensor
from borch._ops.arithmetic import zero_gradient


def _copy(input: Array, src: Array) -> None:
    input[...] = cast(src, FROM_NUMPY[input.dtype])


def _fill(input: Array, value: Number) -> None:
    input[...] = dtypes.checked_number(value, FROM_NUMPY[input.dtype])


def _zero(input: Array) -> None:
    input.fill(0)


_copy_from = Update(_copy, "CopyBackwards", input=zero_gradient, src=lambda grad: grad)
_fill_number = Update(_fill, "FillBackward2", repeats_ok=True, input=zero_gradient)
_fill_tensor = Update(
    _copy, "FillBackward3", repeats_ok=True, input=zero_gradient, src=lambda grad: grad.sum()
)
_fill_zero = Update(_zero, "ZeroBackward0", repeats_ok=True, input=zero_gradient)


def _filler(value: Tensor | Number) -> Update:
    if not isinstance(value, Tensor):
        return _fill_number
    if value.ndim:
        message = f"fill_ only supports 0-dimension value tensor but got tensor with {value.ndim} dimensions."
        raise mistake(RuntimeError, message)
    return _fill_tensor


@method()
def copy_(input: Tensor, other: Tensor | Number, non_blocking: bool = False) -> Tensor:
    """Overwrite the elements with those of `other`, broadcast and converted."""
    if not isinstance(other, Tensor):
        return _fill_number.in_place(input, other)
    check_output_shape(input._array.shape, other._array.shape)
    return _copy_from.in_place(input, other)


@method(overloaded=True)
def fill_(input: Tensor, value: Tensor | Number) -> Tensor:
    """Set every element to `value`."""
    return _filler(value).in_place(input, value)


@function(grad_fn="FillBackward0")
def fill(input: Tensor, value: Tensor | Number) -> Any:
    """A tensor like `input` with `value` everywhere."""
    return _filler(value)(input, value)


@method()
def zero_(input: Tensor) -> Tensor:
    """Set every element to zero."""
    return _fill_zero.in_place(input)


export_methods("fill_", "zero_")
