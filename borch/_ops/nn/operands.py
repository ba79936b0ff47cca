"""Checks and conversions of tensor arguments that losses, norms and recurrent layers share."""

from __future__ import annotations

from typing import Any

from borch._core import dtypes
from borch._core.dtypes import DType
from borch._core.errors import mistake
from borch._core.primitive import Primitive
from borch._core.state import mode
from borch._core.tensor import Tensor, node_of
from borch._ops.conversion import converted


def require_constant(op: str, name: str, tensor: Tensor | None) -> None:
    """Reject an argument that requires grad where PyTorch has no gradient for it."""
    if tensor is not None and tensor.requires_grad and mode.recording:
        message = (
            f"The function '{op}' is not differentiable with respect to argument '{name}'. "
            "This input cannot have requires_grad True."
        )
        raise mistake(RuntimeError, message, "autograd.constant_argument", op=op, argument=name)


def require_dtype(tensor: Tensor | None, dtype: DType) -> None:
    if tensor is not None and tensor.dtype is not dtype:
        message = f"expected scalar type {dtype.title} but found {tensor.dtype.title}"
        names = dtype.name, tensor.dtype.name
        raise mistake(RuntimeError, message, "dtype.mismatch", dtypes=names)


def require_full_precision(dtype: DType, kernel: str) -> None:
    """Reject all but float32 and float64."""
    dtypes.require_kind(dtype, "" if dtypes.is_half(dtype) else "f", kernel)


def recorded_as(result: Tensor, grad_fn: str | None) -> Tensor:
    """Give the step that has just made `result` the name that PyTorch records there."""
    node = node_of(result)
    if node is not None and grad_fn:
        node._label = grad_fn
    return result


def widened(value: Any) -> Any:
    is_half = isinstance(value, Tensor) and dtypes.is_half(value.dtype)
    return converted(value, dtypes.float32) if is_half else value


def in_single_precision(step: Primitive, input: Tensor, *args: Any) -> Any:
    """Call `step`, in float32 for half-precision input, and round only its first result.

    Unlike `widen=True`, this keeps the backward step, and what is saved for it, in float32 too.
    """
    if input._array.itemsize != 2:
        return step(input, *args)
    results = step(widened(input), *map(widened, args))
    first, *others = results if isinstance(results, tuple) else (results,)
    rounded = recorded_as(converted(first, input.dtype), step.grad_fn)
    return (rounded, *others) if others else rounded
