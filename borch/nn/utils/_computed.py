"""What the tools share that compute a weight from other tensors before each call."""

from __future__ import annotations

from typing import Any

from borch import nn
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.nn.parameter import is_lazy


def hooks_for(module: Any, kind: type, name: str, field: str = "name") -> dict[int, Any]:
    """The module's forward pre-hooks of class `kind` that compute the tensor `name`."""
    hooks = module._forward_pre_hooks.items()
    return {key: h for key, h in hooks if isinstance(h, kind) and getattr(h, field) == name}


def weight_to_normalize(module: Any, kind: type, name: str, label: str) -> Tensor:
    if hooks_for(module, kind, name):
        message = f"Cannot register two {label} hooks on the same parameter {name}"
        raise mistake(RuntimeError, message)
    if is_lazy(weight := module._parameters[name]):
        message = f"The module passed to `{kind.__name__}` can't have uninitialized parameters."
        raise mistake(ValueError, message, "module.lazy")
    return weight


def unhook(module: Any, kind: type, name: str, label: str) -> Any:
    """Take away the hook that computes `name`, have it restore a parameter, and return it."""
    for key, hook in hooks_for(module, kind, name).items():
        hook.remove(module)
        del module._forward_pre_hooks[key]
        return hook
    raise mistake(ValueError, f"{label} of '{name}' not found in {module}")


def output_dim(module: Any) -> int:
    """The dimension of a layer's weight that counts its outputs."""
    return int(isinstance(module, nn.ConvTranspose1d | nn.ConvTranspose2d | nn.ConvTranspose3d))


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    """One row for each index along `dim`."""
    return (weight.movedim(dim, 0) if dim else weight).reshape(weight.size(dim), -1)


def unit(vector: Tensor, eps: float) -> Tensor:
    return nn.functional.normalize(vector, dim=0, eps=eps)


def random_singular_vectors(matrix: Tensor, eps: float) -> list[Tensor]:
    """Where the power iteration starts: a left vector and a right one."""
    return [unit(matrix.new_empty(size).normal_(), eps) for size in matrix.shape]


def iterate_power(matrix: Tensor, first: Tensor, second: Tensor, steps: int, eps: float) -> None:
    """Move `first` and `second` towards the leading left and right singular vectors, in place."""
    matrix = matrix.detach()
    for _ in range(steps):
        first.copy_(unit(matrix.mv(second), eps))
        second.copy_(unit(matrix.mH.mv(first), eps))


def check_iterations(count: int) -> None:
    if count <= 0:
        message = f"Expected n_power_iterations to be positive, but got n_power_iterations={count}"
        raise mistake(ValueError, message)
