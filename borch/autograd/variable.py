"""The wrapper that PyTorch needed before 0.4, and that older courses still use."""

from __future__ import annotations

from typing import Any

from borch._core.errors import mistake, type_name, warn
from borch._core.parameter import new_leaf
from borch._core.tensor import Tensor


class VariableMeta(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor)


class Variable(metaclass=VariableMeta):
    """Return a leaf tensor that shares the elements of `data`."""

    def __new__(
        cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False
    ) -> Any:
        if data is not None and not isinstance(data, Tensor):
            raise mistake(TypeError, f"Variable data has to be a tensor, but got {type_name(data)}")
        if volatile:
            warn("volatile was removed and now has no effect. Use `with torch.no_grad():` instead.")
            if requires_grad:
                raise mistake(
                    ValueError, "Variable can't be volatile and require_grad at the same time!"
                )
        return new_leaf(Tensor, Tensor() if data is None else data, requires_grad)
