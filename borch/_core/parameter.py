"""The tensor subclass that modules train. It is here because the hot path treats it as plain."""

from __future__ import annotations

from typing import Any, Self, cast

import numpy as np

from borch._core.errors import mistake, type_name
from borch._core.overrides import no_override
from borch._core.tensor import Tensor, detached, set_requires_grad, wrap


def new_leaf(cls: type[Tensor], data: Tensor, requires_grad: bool = False) -> Any:
    """A leaf of class `cls` that shares the elements of `data`."""
    leaf = detached(data)
    leaf.__class__ = cls
    set_requires_grad(leaf, bool(requires_grad), "Only Tensors of floating point and complex dtype")
    return leaf


class Parameter(Tensor):
    """A tensor that a Module lists in `parameters()` once it is assigned as an attribute."""

    __module__ = "torch.nn.parameter"
    __torch_function__ = staticmethod(no_override)

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is None:
            data = wrap(np.empty(0, np.float32))
        elif not isinstance(data, Tensor):
            found = type_name(data)
            details = {"parameter": "data", "expected": "Tensor", "found": found}
            message = f"'{found}' object has no attribute 'detach'"
            raise mistake(AttributeError, message, "argument.type", **details)
        return cast(Self, new_leaf(cls, data, requires_grad))

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(self.data.clone(), self.requires_grad)


PLAIN_TYPES = frozenset({Tensor, Parameter})
