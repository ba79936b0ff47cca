"""Calling a module with other tensors in place of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake, warn
from borch._core.tensor import Tensor
from borch.nn.modules.module import Module

__getattr__ = module_getattr(__name__)

_ABSENT = object()


def _with_ties(own: dict[str, Tensor], given: Mapping[str, Any]) -> dict[str, Any]:
    """Extend each replacement to the other names of the same tensor."""
    extended = dict(given)
    for name in own.keys() & given.keys():
        tied = sorted(other for other, tensor in own.items() if tensor is own[name])
        if any(given.get(other, given[name]) is not given[name] for other in tied):
            message = f"functional_call got multiple values for keys {tied}, which are tied. Consider using tie_weights=False"
            raise mistake(ValueError, message)
        extended |= dict.fromkeys(tied, given[name])
    return extended


def _check_complete(module: Module, own: dict[str, Tensor], given: dict[str, Any]) -> None:
    differences = {"Unexpected": given.keys() - own.keys(), "Missing": own.keys() - given.keys()}
    lines = [
        f"{kind} key(s): {', '.join(map(repr, sorted(keys)))}."
        for kind, keys in differences.items()
        if keys
    ]
    if lines:
        heading = f"Error(s) in reparametrizing for {module._get_name()}:"
        raise mistake(RuntimeError, "\n\t".join([heading, *lines]))


def _swap(module: Module, path: str, value: Any) -> Any:
    """Put `value` at a dotted path, unchecked, and return what was there."""
    owner, name = module._owner_of(path)
    table = next(
        (each for each in (owner._parameters, owner._buffers) if name in each), vars(owner)
    )
    before = table.get(name, _ABSENT)
    if value is _ABSENT:
        del table[name]
    else:
        table[name] = value
    return before


def _functional_call(
    module: Module,
    parameters_and_buffers: dict[str, Any],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    own: dict[str, Tensor] = dict(module.named_parameters(remove_duplicate=False))
    own |= module.named_buffers(remove_duplicate=False)
    given = _with_ties(own, parameters_and_buffers) if tie_weights else dict(parameters_and_buffers)
    for value in given.values():
        if value is not None and not isinstance(value, Tensor):
            raise mistake(TypeError, f"{value} is not an instance of torch.Tensor")
    if strict:
        _check_complete(module, own, given)
    displaced = {}
    try:
        for path, value in given.items():
            displaced[path] = _swap(module, path, value)
        positional = () if args is None else args if isinstance(args, tuple) else (args,)
        return module(*positional, **(kwargs or {}))
    finally:
        for path, value in reversed(displaced.items()):
            latest = _swap(module, path, value)
            if path in parameters_and_buffers:  # `forward` may have assigned another tensor
                parameters_and_buffers[path] = latest


def functional_call(
    module: Module,
    parameters_and_buffers: dict[str, Any],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call `module` with the given tensors, by dotted path, standing in for its own."""
    warn(
        "`torch.nn.utils.stateless.functional_call` is deprecated as of PyTorch 2.0 and will be "
        "removed in a future version of PyTorch. Please use `torch.func.functional_call` instead.",
        FutureWarning,
    )
    return _functional_call(
        module, parameters_and_buffers, args, kwargs, tie_weights=tie_weights, strict=strict
    )
