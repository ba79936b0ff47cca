"""Products of tensors that are built from matrix and elementwise products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from borch._core.errors import mistake
from borch._core.public import function, namespaced, op
from borch._core.shapes import wrap_dims
from borch._core.tensor import Tensor
from borch._ops.matmul import dot, mm
from borch._ops.reshaping import reshaped


def check_vector(name: str, parameter: str, vector: Tensor) -> None:
    if vector.ndim != 1:
        message = f"{name}: Expected 1-D argument {parameter}, but got {vector.ndim}-D"
        raise mistake(RuntimeError, message, "matmul.rank", expected=1, ndim=vector.ndim)


@op(out="cast", aliases=["ger"])
def outer(input: Tensor, vec2: Tensor) -> Any:
    """The matrix of the products of each element of one vector with each of another."""
    check_vector("outer", "self", input)
    check_vector("outer", "vec2", vec2)
    return reshaped(input, (len(input), 1)) * vec2


@namespaced(name="tensordot")
def _contracted(
    input: Tensor, other: Tensor, dims_self: Sequence[int], dims_other: Sequence[int]
) -> Any:
    if len(dims_self) != len(dims_other):
        raise mistake(RuntimeError, "both dimension lists should have same length")
    if input.dtype is not other.dtype:
        names = (input.dtype.name, other.dtype.name)
        raise mistake(
            RuntimeError, "both inputs should have same dtype", "dtype.mismatch", dtypes=names
        )
    shapes = {"left": tuple(input.shape), "right": tuple(other.shape)}
    for left, right in zip(dims_self, dims_other, strict=True):
        first, second = input.size(left), other.size(right)
        if second == 1:
            input = input.sum(left, True, dtype=input.dtype)
        elif first == 1:
            other = other.sum(right, True, dtype=other.dtype)
        elif first != second:
            message = (
                f"contracted dimensions need to match, but first has size {first} in dim {left} "
                f"and second has size {second} in dim {right}"
            )
            raise mistake(RuntimeError, message, "matmul.contracted", dims=(left, right), **shapes)
    inner_left, inner_right = wrap_dims(dims_self, input.ndim), wrap_dims(dims_other, other.ndim)
    rows = [dim for dim in range(input.ndim) if dim not in inner_left]
    columns = [dim for dim in range(other.ndim) if dim not in inner_right]
    input, other = input.permute((*rows, *inner_left)), other.permute((*inner_right, *columns))
    front, back = input.shape[: len(rows)], other.shape[len(inner_right) :]
    length = math.prod(input.shape[len(rows) :])
    if not rows and not columns:
        return reshaped(dot(reshaped(input, (length,)), reshaped(other, (length,))), ())
    product = mm(
        reshaped(input, (math.prod(front), length)), reshaped(other, (length, math.prod(back)))
    )
    return reshaped(product, (*front, *back))


@function(out="exact")
def tensordot(a: Tensor, b: Tensor, dims: object = 2) -> Any:
    """Sum products over the last `dims` dimensions of `a` and the first of `b`, or two lists."""
    if isinstance(dims, Tensor):
        dims = int(dims) if dims.numel() == 1 else dims.tolist()
    if isinstance(dims, tuple | list):
        left, right = dims
        return _contracted(a, b, left, right)
    if not isinstance(dims, int):
        problem = "to be int or tuple[list[int], list[int]] or list[list[int]] containing two lists"
    elif dims < 0:
        problem = ">= 0"
    elif dims > min(a.ndim, b.ndim):
        problem = "< ndim_a or ndim_b"
    else:
        return _contracted(a, b, tuple(range(-dims, 0)), tuple(range(dims)))
    raise mistake(RuntimeError, f"tensordot expects dims {problem}, but got dims={dims}")
