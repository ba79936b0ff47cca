"""Masking weights. A pruned tensor is `<name>_orig * <name>_mask`, computed before each call.

An `amount` is a share from 0 to 1 if it is a float, and a count if it is an integer.
"""

from __future__ import annotations

import abc
import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.nn.utils._computed import as_matrix, hooks_for

__getattr__ = module_getattr(__name__)


def _checked_amount(amount: Any) -> Any:
    if not isinstance(amount, numbers.Real):
        raise mistake(TypeError, f"Invalid type for amount: {amount}. Must be int or float.")
    if amount < 0 or (float(amount) > 1 and not isinstance(amount, numbers.Integral)):
        message = f"amount={amount} should either be a float in the range [0, 1] or a non-negative integer"
        raise mistake(ValueError, message)
    return amount


def _count(amount: Any, size: int) -> int:
    count = int(amount) if isinstance(amount, numbers.Integral) else round(amount * size)
    if count > size:
        message = f"amount={count} should be smaller than the number of parameters to prune={size}"
        raise mistake(ValueError, message)
    return count


def _channels(tensor: Tensor, dim: int) -> Tensor:
    if tensor.dim() < 2:
        message = f"Structured pruning can only be applied to multidimensional tensors. Found tensor of shape {tensor.shape} with {tensor.dim()} dims"
        raise mistake(ValueError, message)
    if not -tensor.dim() <= dim < tensor.dim():
        raise mistake(IndexError, f"Invalid index {dim} for tensor of size {tensor.shape}")
    return as_matrix(tensor, dim)


def _without_top(scores: Tensor, amount: Any, mask: Tensor, *, largest: bool) -> Tensor:
    dropped = scores.reshape(-1).topk(_count(amount, scores.numel()), largest=largest).indices
    return mask.flatten().index_fill(0, dropped, 0).view(mask.shape)


def _with_channels(kept: Tensor, mask: Tensor, dim: int) -> Tensor:
    return mask * kept.view([-1 if d == dim % mask.dim() else 1 for d in range(mask.dim())])


class BasePruningMethod(abc.ABC):
    """Subclass with `compute_mask` and a PRUNING_TYPE: "unstructured", "structured" or "global"."""

    PRUNING_TYPE: str
    _tensor_name: str

    @abc.abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask` with further zeros, chosen by the importance scores `t`."""

    def apply_mask(self, module: Any) -> Tensor:
        """The pruned tensor."""
        values, mask = (getattr(module, f"{self._tensor_name}_{part}") for part in ("orig", "mask"))
        return mask.to(values.dtype) * values

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    def _mask_for(self, tensor: Tensor, scores: Tensor | None, mask: Tensor | None) -> Tensor:
        if scores is not None and scores.shape != tensor.shape:
            message = f"importance_scores should have the same shape as the tensor to prune, got {scores.shape} vs {tensor.shape}"
            raise mistake(AssertionError, message)
        mask = borch.ones_like(tensor) if mask is None else mask
        return self.compute_mask(tensor if scores is None else scores, mask)

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """A pruned copy of a tensor."""
        return t * self._mask_for(t, importance_scores, default_mask)

    @classmethod
    def apply(
        cls, module: Any, name: str, *args: Any, importance_scores: Any = None, **kwargs: Any
    ) -> BasePruningMethod:
        """Prune a module's parameter, on top of any earlier pruning, and return the hook."""
        method: BasePruningMethod = cls(*args, **kwargs)
        method._tensor_name = name
        earlier = hooks_for(module, BasePruningMethod, name, "_tensor_name")
        for hook in earlier.values():
            method = PruningContainer(
                *(hook if isinstance(hook, PruningContainer) else [hook]), method
            )
        tensor = getattr(module, name)
        old_mask = getattr(module, f"{name}_mask").detach().clone() if earlier else None
        mask = method._mask_for(tensor, importance_scores, old_mask)
        for key in earlier:
            del module._forward_pre_hooks[key]
        if not earlier:
            module.register_parameter(f"{name}_orig", tensor)
            delattr(module, name)
        module.register_buffer(f"{name}_mask", mask)
        module.register_forward_pre_hook(method)
        method(module, ())
        return method

    def remove(self, module: Any) -> None:
        """Write the zeros into the parameter, and drop the mask."""
        name = self._tensor_name
        parameter = getattr(module, f"{name}_orig")
        parameter.data = self.apply_mask(module)
        for part in ("orig", "mask"):
            delattr(module, f"{name}_{part}")
        setattr(module, name, parameter)


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor. Each works on what the earlier ones left."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        if not isinstance(method, BasePruningMethod):
            raise mistake(TypeError, f"{type(method)} is not a BasePruningMethod subclass")
        if vars(self).setdefault("_tensor_name", method._tensor_name) != method._tensor_name:
            message = f"Can only add pruning methods acting on the parameter named '{self._tensor_name}' to PruningContainer {self}."
            raise mistake(ValueError, message)
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, index: int) -> BasePruningMethod:
        return self._pruning_methods[index]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return _prune_further(self[-1], t, default_mask.to(t.dtype, copy=True))


def _prune_further(method: Any, scores: Tensor, mask: Tensor) -> Tensor:
    """Run `method` on the elements or channels that `mask` has kept, and update `mask`."""
    alive: Any
    if method.PRUNING_TYPE == "unstructured":
        alive = mask == 1
    elif method.PRUNING_TYPE == "structured":
        channels = _channels(mask, method.dim).sum(1) != 0
        alive = (*[slice(None)] * (method.dim % mask.dim()), channels)
    elif method.PRUNING_TYPE == "global":
        alive = ...
    else:
        raise mistake(ValueError, f"Unrecognized PRUNING_TYPE {method.PRUNING_TYPE}")
    mask[alive] = method.compute_mask(scores[alive], mask[alive]).to(mask.dtype)
    return mask


class Identity(BasePruningMethod):
    """Prunes nothing, but sets up the mask."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class _Unstructured(BasePruningMethod):
    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = _checked_amount(amount)


class RandomUnstructured(_Unstructured):
    """Prunes elements at random."""

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if not _count(self.amount, t.numel()):
            return default_mask.clone()
        return _without_top(borch.rand_like(t), self.amount, default_mask, largest=True)


class L1Unstructured(_Unstructured):
    """Prunes the elements that are nearest to zero."""

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return _without_top(t.abs(), self.amount, default_mask, largest=False)


class RandomStructured(BasePruningMethod):
    """Prunes whole slices along `dim` at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        self.amount, self.dim = _checked_amount(amount), dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        size = len(_channels(t, self.dim))
        if not _count(self.amount, size):
            return default_mask
        kept = _without_top(
            borch.rand(size), self.amount, default_mask.new_ones(size), largest=False
        )
        return _with_channels(kept, default_mask, self.dim)


class LnStructured(BasePruningMethod):
    """Prunes the slices along `dim` that have the smallest `n`-norm."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: Any, dim: int = -1) -> None:
        self.amount, self.n, self.dim = _checked_amount(amount), n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        size = len(_channels(t, self.dim))
        norms = t.norm(self.n, [d for d in range(t.dim()) if d != self.dim % t.dim()])
        best = norms.topk(size - _count(self.amount, size)).indices
        return _with_channels(
            default_mask.new_zeros(size).index_fill(0, best, 1), default_mask, self.dim
        )


class CustomFromMask(BasePruningMethod):
    """Prunes where `mask` is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != default_mask.shape:
            message = f"default_mask shape {default_mask.shape} must match self.mask shape {self.mask.shape}"
            raise mistake(AssertionError, message)
        return default_mask * self.mask.to(default_mask.dtype)


def identity(module: Any, name: str) -> Any:
    """Set up a mask of ones."""
    Identity.apply(module, name)
    return module


def random_unstructured(module: Any, name: str, amount: float) -> Any:
    """Prune elements at random."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(module: Any, name: str, amount: float, importance_scores: Any = None) -> Any:
    """Prune the elements that are nearest to zero."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: Any, name: str, amount: float, dim: int) -> Any:
    """Prune whole slices along `dim` at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: Any, name: str, amount: float, n: Any, dim: int, importance_scores: Any = None
) -> Any:
    """Prune the slices along `dim` that have the smallest `n`-norm."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: Any, name: str, mask: Tensor) -> Any:
    """Prune where `mask` is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Any, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: dict[tuple[Any, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune several (module, name) pairs as if their elements were one tensor."""
    method, pairs = pruning_method(**kwargs), [(module, name) for module, name in parameters]
    if method.PRUNING_TYPE != "unstructured":
        message = f'Only "unstructured" PRUNING_TYPE supported for the `pruning_method`. Found method {pruning_method} of type {method.PRUNING_TYPE}'
        raise mistake(TypeError, message)
    scores = [(importance_scores or {}).get(pair, getattr(*pair)) for pair in pairs]
    masks = [getattr(m, f"{name}_mask", borch.ones_like(getattr(m, name))) for m, name in pairs]
    joined = [borch.cat([each.reshape(-1) for each in group]) for group in (scores, masks)]
    pieces = _prune_further(method, *joined).split([each.numel() for each in masks])
    for (module, name), piece, mask in zip(pairs, pieces, masks, strict=True):
        custom_from_mask(module, name, piece.view_as(mask))


def remove(module: Any, name: str) -> Any:
    """Make the pruning permanent: the parameter keeps its zeros, and the mask goes."""
    for key, hook in hooks_for(module, BasePruningMethod, name, "_tensor_name").items():
        hook.remove(module)
        del module._forward_pre_hooks[key]
        return module
    message = (
        f"Parameter '{name}' of module {module} has to be pruned before pruning can be removed"
    )
    raise mistake(ValueError, message)


def is_pruned(module: Any) -> bool:
    """Whether any tensor in or below the module has a mask."""
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
