"""Spectral normalisation by a hook. `parametrizations.spectral_norm` is its successor."""

from __future__ import annotations

from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import unsupported
from borch._core.parameter import Parameter
from borch._core.tensor import Tensor
from borch.nn.utils import _computed

__getattr__ = module_getattr(__name__)

_PARTS = ("orig", "u", "v")


class SpectralNorm:
    """The hook that divides `<name>_orig` by an estimate of its largest singular value."""

    _version = 1

    def __init__(
        self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        _computed.check_iterations(n_power_iterations)
        self.name, self.dim, self.n_power_iterations, self.eps = name, dim, n_power_iterations, eps

    def compute_weight(self, module: Any, do_power_iteration: bool) -> Tensor:
        weight, left, right = (getattr(module, f"{self.name}_{part}") for part in _PARTS)
        matrix = _computed.as_matrix(weight, self.dim)
        if do_power_iteration:
            _computed.iterate_power(matrix.t(), right, left, self.n_power_iterations, self.eps)
        # Copies, because the next call overwrites the vectors while this graph may still need them.
        return weight / left.clone().dot(matrix.mv(right.clone()))

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))

    def remove(self, module: Any) -> None:
        setattr(module, self.name, Parameter(self.compute_weight(module, False).detach()))
        for part in _PARTS:
            delattr(module, f"{self.name}_{part}")


class SpectralNormStateDictHook:
    """Notes the format in a state_dict's metadata."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, module: Any, state_dict: Any, prefix: str, metadata: dict[str, Any]) -> None:
        metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = self.fn._version


class SpectralNormLoadStateDictPreHook:
    """Refuses the format of PyTorch 0.4, which saved the weight instead of the right vector."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, state_dict: Any, prefix: str, *_: Any) -> None:
        key = prefix + self.fn.name
        if key in state_dict and f"{key}_orig" in state_dict and f"{key}_v" not in state_dict:
            raise unsupported(
                "Loading spectral_norm's format of PyTorch 0.4",
                instead="Load and save the model once on real PyTorch.",
            )


def spectral_norm(
    module: Any,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> Any:
    """Keep a weight's largest singular value at 1. Each call in training refines the estimate."""
    weight = _computed.weight_to_normalize(module, SpectralNorm, name, "spectral_norm")
    dim = _computed.output_dim(module) if dim is None else dim
    hook = SpectralNorm(name, n_power_iterations, dim, eps)
    vectors = _computed.random_singular_vectors(_computed.as_matrix(weight, dim), eps)
    delattr(module, name)
    setattr(module, name, weight.data)  # so that `nn.init` can still reach the elements
    module.register_parameter(f"{name}_orig", weight)
    for part, vector in zip("uv", vectors, strict=True):
        module.register_buffer(f"{name}_{part}", vector)
    module.register_forward_pre_hook(hook)
    module._register_state_dict_hook(SpectralNormStateDictHook(hook))
    module._register_load_state_dict_pre_hook(SpectralNormLoadStateDictPreHook(hook))
    return module


def remove_spectral_norm(module: Any, name: str = "weight") -> Any:
    """Make the weight an ordinary parameter again, with its present value."""
    removed = _computed.unhook(module, SpectralNorm, name, "spectral_norm")
    for table in (module._state_dict_hooks, module._load_state_dict_pre_hooks):
        for key, entry in list(table.items()):
            if getattr(getattr(entry, "hook", entry), "fn", None) is removed:
                del table[key]
    return module
