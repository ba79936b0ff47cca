"""Declaring the functions that only `torch.special` has."""

from __future__ import annotations

from typing import Any

from borch._core.dtypes import FROM_NUMPY, Array
from borch._core.elementwise import unary
from borch._core.primitive import Derivative, Kernel
from borch._core.public import Public
from borch._ops.special_functions import NAMESPACED
from borch._ops.type_info import require_full_precision


def declare(
    name: str, kernel: Kernel, doc: str, derivative: Derivative | None = None, **options: int
) -> Public:
    """A function of one tensor that rejects half precision. `options` go to the kernel."""

    def evaluate(input: Array) -> Any:
        require_full_precision(FROM_NUMPY[input.dtype], f"{name}_cpu")
        return kernel(input, **options)

    step = f"Special{name.title().replace('_', '')}Backward0"
    return unary(name, evaluate, doc, derivative, grad_fn=step, widen=False, **NAMESPACED)
