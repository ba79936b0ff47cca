"""The relatives of `addmm`: a product that is scaled and added to a scaled tensor."""

from __future__ import annotations

from typing import Any

from borch._core import dtypes
from borch._core.dtypes import Array, Number
from borch._core.elementwise import conj
from borch._core.errors import mistake
from borch._core.primitive import primitive
from borch._core.public import op
from borch._core.tensor import Tensor
from borch._kernels.products import matrix_product
from borch._ops.matmul import bmm, scaled
from borch._ops.reshaping import expanded_shape


def accumulate(product: Array, input: Array, beta: Number, alpha: Number) -> Array:
    """`beta * input + alpha * product`, written into `product`."""
    dtype = dtypes.FROM_NUMPY[product.dtype]
    if alpha != 1:
        product *= dtypes.checked_number(alpha, dtype)
    if beta == 1:
        product += input
    elif beta != 0:  # a zero beta ignores even NaN
        product += input * dtypes.checked_number(beta, dtype)
    return product


@primitive(
    "BaddbmmBackward0",
    widen=True,
    input=lambda grad, beta: scaled(grad, beta),
    batch1=lambda grad, batch2, alpha: scaled(bmm(grad, conj(batch2).mT), alpha),
    batch2=lambda grad, batch1, alpha: scaled(bmm(conj(batch1).mT, grad), alpha),
)
def _baddbmm(input: Array, batch1: Array, batch2: Array, beta: Number, alpha: Number) -> Array:
    return accumulate(matrix_product(batch1, batch2), input, beta, alpha)


def check_stacks(batch1: Tensor, batch2: Tensor) -> None:
    """Raise what `bmm` would, without multiplying."""
    fits = batch1.ndim == batch2.ndim == 3 and batch1.shape[::2] == batch2.shape[:2]
    if not fits or batch1.dtype is not batch2.dtype or batch1.dtype is dtypes.bool_:
        bmm(batch1, batch2)


@op(in_place=True, out="exact")
def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Any:
    """Return `beta * input + alpha * bmm(batch1, batch2)`."""
    check_stacks(batch1, batch2)
    expanded_shape(input, (*batch1.shape[:2], batch2.shape[2]))
    if input.dtype is not batch1.dtype:
        names = [each.dtype.c_name for each in (input, batch1, batch2)]
        message = "Input dtypes must be the same, got: input {}, batch1: {}, batch2: {}"
        found = (input.dtype.name, batch1.dtype.name)
        raise mistake(RuntimeError, message.format(*names), "dtype.mismatch", dtypes=found)
    return _baddbmm(input, batch1, batch2, beta, alpha)
