"""Copying and pickling tensors, in the form that PyTorch's pickles have."""

from __future__ import annotations

import copy
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from borch import _utils
from borch._core.errors import mistake
from borch._core.hooks import HookTable
from borch._core.parameter import Parameter, new_leaf
from borch._core.public import special_method
from borch._core.tensor import Tensor, memory_of
from borch.storage import placed, typed_storage


def _rebuild_from_type_v2(
    func: Callable[..., Tensor], new_type: type[Tensor], args: Any, state: Any
) -> Tensor:
    tensor = func(*args)
    return _utils.with_state(new_leaf(new_type, tensor, tensor.requires_grad), state)


@special_method
def __reduce_ex__(self: Tensor, protocol: int) -> tuple[Any, ...]:
    state = dict(vars(self))
    hooks: HookTable = OrderedDict()  # the format has a place for hooks, always empty
    if isinstance(self, Parameter):
        parts = (self.data, self.requires_grad, hooks)
        return (
            (_utils._rebuild_parameter_with_state, (*parts, state))
            if state
            else (_utils._rebuild_parameter, parts)
        )
    args = (
        typed_storage(self),
        self.storage_offset(),
        tuple(self.shape),
        self.stride(),
        self.requires_grad,
        hooks,
    )
    if type(self) is Tensor and not state:
        return _utils._rebuild_tensor_v2, args
    return _rebuild_from_type_v2, (_utils._rebuild_tensor_v2, type(self), args, state)


@special_method
def __deepcopy__(self: Tensor, memo: dict[Any, Any]) -> Tensor:
    if not self.is_leaf:
        message = "Only Tensors created explicitly by the user (graph leaves) support the deepcopy protocol at the moment."
        raise mistake(RuntimeError, message, "autograd.deepcopy")
    root = memory_of(self).root
    key = ("storage", id(root))  # copies of views share memory as the views did
    if key not in memo:
        memo[key] = typed_storage(self).clone(), root
    values = placed(memo[key][0], self.dtype, self.storage_offset(), self.shape, self.stride())
    result: Tensor = new_leaf(type(self), values, self.requires_grad)
    memo[id(self)] = result
    result._grad = copy.deepcopy(self._grad, memo)
    vars(result).update(copy.deepcopy(vars(self), memo))
    return result
