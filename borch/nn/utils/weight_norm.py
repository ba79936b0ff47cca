"""Weight normalisation by a hook. `parametrizations.weight_norm` is its successor."""

from __future__ import annotations

from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import warn
from borch._core.parameter import Parameter
from borch._core.tensor import Tensor
from borch._ops.nn.weight_norm import norm_except_dim, with_norm
from borch.nn.utils._computed import unhook, weight_to_normalize

__getattr__ = module_getattr(__name__)


class WeightNorm:
    """The hook that computes a weight from its length `<name>_g` and direction `<name>_v`."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def compute_weight(self, module: Any) -> Tensor:
        direction, length = (getattr(module, f"{self.name}_{part}") for part in "vg")
        return with_norm(direction, length, self.dim)

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))

    def remove(self, module: Any) -> None:
        setattr(module, self.name, Parameter(self.compute_weight(module).data))
        for part in "gv":
            delattr(module, f"{self.name}_{part}")


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    """Train a weight as a length and a direction, per slice along `dim` or with None as a whole."""
    warn(
        "`torch.nn.utils.weight_norm` is deprecated in favor of `torch.nn.utils.parametrizations.weight_norm`.",
        FutureWarning,
    )
    weight, hook = (
        weight_to_normalize(module, WeightNorm, name, "weight_norm"),
        WeightNorm(name, dim),
    )
    module.register_parameter(f"{name}_g", Parameter(norm_except_dim(weight, 2, hook.dim).data))
    module.register_parameter(f"{name}_v", Parameter(weight.data))
    delattr(module, name)
    module.register_forward_pre_hook(hook)
    hook(module, ())
    return module


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    """Make the weight an ordinary parameter again, with its present value."""
    unhook(module, WeightNorm, name, "weight_norm")
    return module
