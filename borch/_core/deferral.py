"""Tensors that have a recipe in place of an array, until something asks for the array.

Such a tensor is a plain `Tensor` whose `_array` slot is empty. Reading the slot falls through to
`Tensor.__getattr__`, which builds the array, so no op needs to know. An op that can do better
looks the recipe up in `deferred`.
"""

from __future__ import annotations

import math
import sys
import weakref
from typing import Any

import numpy as np

from borch._core.dtypes import Array
from borch._core.shapes import Shape
from borch._core.state import deferred, mode
from borch._core.tensor import Memory, Tensor, wrap

# Before 3.12 a `__getattr__` slows every attribute, so it stays only while it is needed. Later
# versions hardly mind one, but stop optimising a class that keeps changing.
_HOOK_IS_COSTLY = sys.version_info < (3, 12)


class Recipe:
    """How to build an array. It has the attributes of one that need no elements."""

    def __init__(self, shape: Shape, dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype, self.ndim, self.size = shape, dtype, len(shape), math.prod(shape)
        self.inference = mode.inference
        self.owner: weakref.ref[Tensor] | None = None

    def build(self) -> Array:
        raise NotImplementedError


def defer(recipe: Recipe, tensor: Tensor | None = None) -> Tensor:
    """A tensor, new or given, whose elements `recipe` builds on their first use."""
    tensor = wrap(np.empty(0)) if tensor is None else tensor
    key = id(tensor)
    del tensor._array
    if recipe.inference:  # its Memory must point at the array, so that waits too
        del tensor._memory
    recipe.owner = weakref.ref(tensor, lambda _: _forget(key))
    deferred[key] = recipe
    if "__getattr__" not in vars(Tensor):
        setattr(Tensor, "__getattr__", _build_on_demand)  # noqa: B010
    return tensor


def _forget(key: int) -> None:
    deferred.pop(key, None)
    if _HOOK_IS_COSTLY and not deferred and "__getattr__" in vars(Tensor):
        delattr(Tensor, "__getattr__")


def _build_on_demand(tensor: Tensor, name: str) -> Any:
    recipe = deferred.get(id(tensor))
    if recipe is not None and name in ("_array", "_memory"):
        tensor._array = recipe.build()
        if recipe.inference:
            tensor._memory = Memory(tensor._array, 0, True)
        _forget(id(tensor))
    return object.__getattribute__(tensor, name)
