"""The learnt scale and shift that the norm layers apply last."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from borch.nn import init
from borch.nn.modules.linear import blank_parameter
from borch.nn.modules.module import Module


def add_affine(
    module: Module, shape: Sequence[int], device: Any, dtype: Any, **wanted: bool
) -> None:
    """Register each named parameter, as None where it is not wanted."""
    for name, is_wanted in wanted.items():
        parameter = blank_parameter(*shape, device=device, dtype=dtype) if is_wanted else None
        module.register_parameter(name, parameter)


def reset_affine(weight: Any, bias: Any = None) -> None:
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)
