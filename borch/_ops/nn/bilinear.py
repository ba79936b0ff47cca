"""The bilinear map."""

from __future__ import annotations

import math
from typing import Any

from borch._core.errors import mistake
from borch._core.public import function
from borch._core.tensor import Tensor


def _require_equal(what: str, first: int, second: int, joint: str = "and") -> None:
    if first != second:
        raise mistake(RuntimeError, f"bilinear(): {what}: got {first} {joint} {second}")


@function()
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    """Output `k` is `input1 @ weight[k] @ input2 + bias[k]`, over the last dimension of each."""
    if not input1.dtype is input2.dtype is weight.dtype:
        found = f"input1: {input1.dtype.c_name}, input2: {input2.dtype.c_name}, weight: {weight.dtype.c_name}"
        names = (input1.dtype.name, input2.dtype.name, weight.dtype.name)
        message = f"All tensors must have the same dtype, got {found}"
        raise mistake(RuntimeError, message, "dtype.mismatch", dtypes=names)
    _require_equal("input dimensions do not match", input1.ndim, input2.ndim)
    batch = input1.shape[:-1]
    for dim, size in enumerate(batch):
        _require_equal(f"input batch dimensions do not match at dim {dim}", size, input2.size(dim))
    for name, operand, dim in (("input1", input1, 1), ("input2", input2, 2), ("bias", bias, 0)):
        if operand is not None:
            sizes = operand.size(-1), weight.size(dim)
            _require_equal(f"{name} size does not match weight size", *sizes, "but expected")
    rows, (outputs, first, second) = math.prod(batch), weight.shape
    forms = input1.reshape(rows, first).mm(weight.transpose(0, 1).flatten(1))
    products = forms.view(rows, outputs, second).bmm(input2.reshape(rows, second, 1))
    result = products.view(*batch, outputs)
    return result if bias is None else result + bias
