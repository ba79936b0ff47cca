"""Modules as pure functions of their parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch._ops.joining import stack


def _merged(given: Any) -> dict[str, Any]:
    parts = [given] if isinstance(given, Mapping) else given
    if not isinstance(parts, Sequence) or not all(isinstance(part, Mapping) for part in parts):
        raise mistake(
            ValueError,
            f"Expected parameter_and_buffer_dicts to be a dict, or a list/tuple of dicts, but got {type(given)}",
        )
    names = [name for part in parts for name in part]
    if len(set(names)) < len(names):
        repeated = sorted({name for name in names if names.count(name) > 1})
        raise mistake(
            ValueError,
            f"{repeated} appeared in multiple dictionaries; behavior of functional call is ambiguous",
        )
    return {name: value for part in parts for name, value in part.items()}


def _with_tied(values: dict[str, Any], own: dict[str, Tensor]) -> dict[str, Any]:
    """Give every name of a shared tensor the value given for one of them."""
    groups: dict[int, list[str]] = {}
    for name, tensor in own.items():
        groups.setdefault(id(tensor), []).append(name)
    result = dict(values)
    for names in groups.values():
        given = {id(values[name]): values[name] for name in names if name in values}
        if len(given) > 1:
            message = f"functional_call got multiple values for keys {sorted(names)}, which are tied. Consider using tie_weights=False"
            raise mistake(ValueError, message)
        result |= {name: value for value in given.values() for name in names}
    return result


def _table_of(module: Any, path: str) -> tuple[dict[str, Any], str]:
    owner_path, _, name = path.rpartition(".")
    owner = module.get_submodule(owner_path)
    return next((t for t in (owner._parameters, owner._buffers) if name in t), vars(owner)), name


def functional_call(
    module: Any,
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call `module` with these tensors in place of its own parameters and buffers."""
    values = _merged(parameter_and_buffer_dicts)
    own = dict(module.named_parameters(remove_duplicate=False)) | dict(
        module.named_buffers(remove_duplicate=False)
    )
    values = _with_tied(values, own) if tie_weights else values
    problems = {"Unexpected": values.keys() - own.keys(), "Missing": own.keys() - values.keys()}
    if strict and any(problems.values()):
        lines = [
            f"\n\t{kind} key(s): {', '.join(map(repr, sorted(names)))}."
            for kind, names in problems.items()
            if names
        ]
        raise mistake(
            RuntimeError,
            f"Error(s) in reparametrizing for {type(module).__name__}:{''.join(lines)}",
        )
    for value in values.values():
        if value is not None and not isinstance(value, Tensor):
            raise mistake(TypeError, f"`{value}` is not an instance of torch.Tensor")
    places = {path: _table_of(module, path) for path in values}
    originals = {path: table[name] for path, (table, name) in places.items() if name in table}
    try:
        for path, (table, name) in places.items():
            table[name] = values[path]
        return module(
            *(args if isinstance(args, tuple) else () if args is None else (args,)), **kwargs or {}
        )
    finally:
        for path, (table, name) in places.items():
            if isinstance(parameter_and_buffer_dicts, dict) and path in parameter_and_buffer_dicts:
                parameter_and_buffer_dicts[path] = table[name]  # the module may have assigned to it
            if path in originals:
                table[name] = originals[path]
            else:
                table.pop(name, None)


def _stacked(name: str, tensors: Sequence[Tensor]) -> Any:
    if len({tensor.requires_grad for tensor in tensors}) > 1:
        raise mistake(
            RuntimeError, f"Expected {name} from each model to have the same .requires_grad"
        )
    return stack([tensor.detach() for tensor in tensors]).requires_grad_(tensors[0].requires_grad)


def stack_module_state(models: Sequence[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters and the buffers of like models, stacked for `vmap` over `functional_call`."""
    if not models:
        raise mistake(RuntimeError, "stack_module_state: Expected at least one model, got 0.")
    if len({model.training for model in models}) > 1:
        raise mistake(
            RuntimeError,
            "stack_module_state: Expected all models to have the same training/eval mode.",
        )
    if len(set(map(type, models))) > 1:
        raise mistake(
            RuntimeError, "stack_module_state: Expected all models to be of the same class."
        )

    def gathered(method: str) -> dict[str, Any]:
        tables = [dict(getattr(model, method)()) for model in models]
        return {name: _stacked(name, [table[name] for table in tables]) for name in tables[0]}

    return gathered("named_parameters"), gathered("named_buffers")


def replace_all_batch_norm_modules_(root: Any) -> Any:
    """Make every batch norm in `root` drop its running statistics, which vmap cannot update."""
    from borch.nn.modules.batchnorm import _BatchNorm

    for module in root.modules():
        if isinstance(module, _BatchNorm) and module.track_running_stats:
            module.running_mean = module.running_var = module.num_batches_tracked = None
            module.track_running_stats = False
    return root
