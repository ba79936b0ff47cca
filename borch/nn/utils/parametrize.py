"""Computing a module's tensor from unconstrained ones each time that it is read."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.parameter import Parameter
from borch._core.tensor import Tensor
from borch.autograd.grad_mode import no_grad
from borch.nn.modules.container import ModuleDict, ModuleList
from borch.nn.modules.module import Module

__getattr__ = module_getattr(__name__)

_caches: list[dict[tuple[int, str], Tensor]] = []  # one per open `cached` block; the first is used


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Compute each parametrized tensor only once inside the block."""
    _caches.append({})
    try:
        yield
    finally:
        _caches.pop()


def _attach(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _preimage(steps: Sequence[Any], value: Any) -> Any:
    """Undo the steps, last first. One that has no `right_inverse` counts as the identity."""
    with no_grad():
        for step in reversed(steps):
            if hasattr(step, "right_inverse"):
                with contextlib.suppress(NotImplementedError):
                    value = step.right_inverse(value)
    pieces = [value] if isinstance(value, Tensor) else value
    if not isinstance(pieces, Sequence) or not all(isinstance(each, Tensor) for each in pieces):
        message = f"'right_inverse' must return a Tensor or a Sequence of tensors (list, tuple...). Got {type(value).__name__}"
        raise mistake(ValueError, message)
    return value


def _check_like(result: Any, before: Tensor, flag: str) -> None:
    if not isinstance(result, Tensor):
        raise mistake(
            ValueError, f"A parametrization must return a tensor. Got {type(result).__name__}."
        )
    for quality in ("dtype", "shape"):
        old, new = getattr(before, quality), getattr(result, quality)
        if old != new:
            message = (
                f"Registering a parametrization may not change the {quality} of the tensor, unless "
                f"{flag} is enabled.\nunparametrized {quality}: {old}\nparametrized {quality}: {new}"
            )
            raise mistake(ValueError, message)


def _take_values(original: Tensor, values: Tensor) -> None:
    if original.dtype is not values.dtype:
        message = f"The tensor returned by `right_inverse` has dtype {values.dtype} while `original` has dtype {original.dtype}"
        raise mistake(ValueError, message)
    original.data = values


class ParametrizationList(ModuleList):
    """The steps that compute one tensor, and their input: `original`, or `original0` and so on."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise mistake(ValueError, "ParametrizationList requires one or more modules.")
        super().__init__(modules)
        before, start = original.data, _preimage(list(self), original)
        self.unsafe, self.is_tensor = unsafe, isinstance(start, Tensor)
        self.ntensors = 1 if self.is_tensor else len(start)
        if self.is_tensor:
            _take_values(original, start)  # it keeps its identity, for an optimizer that holds it
            _attach(self, "original", original)
        for number, piece in enumerate(() if self.is_tensor else start):
            piece = Parameter(piece, False) if isinstance(original, Parameter) else piece
            _attach(self, f"original{number}", piece.requires_grad_(original.requires_grad))
        if not unsafe:
            _check_like(self(), before, "`unsafe` flag")

    def _originals(self) -> list[Tensor]:
        suffixes = [""] if self.is_tensor else range(self.ntensors)
        return [getattr(self, f"original{suffix}") for suffix in suffixes]

    def forward(self) -> Tensor:
        values = self._originals()
        for step in self:
            values = [step(*values)]
        return values[0]

    def right_inverse(self, value: Tensor) -> None:
        """Set the originals so that the steps give `value`."""
        with no_grad():
            for step in reversed(list(self)):
                if not hasattr(step, "right_inverse"):
                    message = (
                        f"parametrization {type(step).__name__} does not implement right_inverse."
                    )
                    raise mistake(RuntimeError, message)
                value = step.right_inverse(value)
        pieces = [value] if self.is_tensor else list(value)
        if len(pieces) != self.ntensors:
            message = f"'right_inverse' must return a sequence of tensors of length {self.ntensors}. Got a sequence of length {len(pieces)}."
            raise mistake(ValueError, message)
        for original, piece in zip(self._originals(), pieces, strict=True):
            _take_values(original, piece)


def _refuse_pickling(module: Module) -> NoReturn:
    message = "Serialization of parametrized modules is only supported through state_dict()."
    raise mistake(RuntimeError, message)


def _deep_copy(module: Module, memo: dict[int, Any]) -> Module:
    twin = memo[id(module)] = object.__new__(type(module))
    vars(twin).update(copy.deepcopy(vars(module), memo))
    return twin


def _give_own_class(module: Module) -> None:
    """A property needs a class, and this module's properties must not reach other modules."""
    base = type(module)
    members = {"__getstate__": _refuse_pickling, "__module__": ParametrizationList.__module__}
    copying = {} if hasattr(base, "__deepcopy__") else {"__deepcopy__": _deep_copy}
    module.__class__ = type(f"Parametrized{base.__name__}", (base,), members | copying)
    module.parametrizations = ModuleDict()


def _install(module: Module, name: str, steps: ParametrizationList) -> None:
    def read(module: Module) -> Tensor:
        cache, key = _caches[0] if _caches else {}, (id(module), name)
        if key not in cache:
            cache[key] = module.parametrizations[name]()
        return cache[key]

    def write(module: Module, value: Tensor) -> None:
        module.parametrizations[name].right_inverse(value)

    setattr(type(module), name, property(read, write))
    module.parametrizations[name] = steps


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether that tensor of the module, or by default any, is computed."""
    table = getattr(module, "parametrizations", None)
    if not isinstance(table, ModuleDict):
        return False
    return len(table) > 0 if tensor_name is None else tensor_name in table


def type_before_parametrizations(module: Module) -> type:
    """The class that the module had before any of its tensors was parametrized."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def register_parametrization(
    module: Module, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> Module:
    """Make `module.<tensor_name>` the result of `parametrization` on what it was before.

    Assigning to the tensor then needs a method `right_inverse`. Unless `unsafe`, the result must
    keep its shape and dtype.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        steps = module.parametrizations[tensor_name]
        if not unsafe:
            before = getattr(module, tensor_name)
            result = parametrization(before)
            _check_like(result, before, "the `unsafe` flag")
            _check_like(_preimage([parametrization], result), before, "the `unsafe` flag")
        steps.append(parametrization).unsafe |= unsafe
        return module
    if tensor_name not in module._parameters | module._buffers:
        message = f"Module '{module}' does not have a parameter, a buffer, or a parametrized element with name '{tensor_name}'"
        raise mistake(ValueError, message)
    steps = ParametrizationList([parametrization], getattr(module, tensor_name), unsafe)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        _give_own_class(module)
    _install(module, tensor_name, steps)
    return module


def remove_parametrizations(
    module: Module, tensor_name: str, leave_parametrized: bool = True
) -> Module:
    """Make the tensor an ordinary one again: its computed value, or else its original."""
    if not is_parametrized(module, tensor_name):
        raise mistake(
            ValueError, f"Module {module} does not have a parametrization on {tensor_name}"
        )
    steps = module.parametrizations[tensor_name]
    if steps.is_tensor:
        tensor = steps.original
        if leave_parametrized:
            tensor.data = getattr(module, tensor_name)
    elif leave_parametrized:
        tensor = getattr(module, tensor_name)
        tensor = Parameter(tensor) if tensor.requires_grad else tensor
    else:
        message = "Cannot leave unparametrized (`leave_parametrized=False`) a tensor that is parametrized in terms of a sequence of tensors."
        raise mistake(ValueError, message)
    # A fresh class, because deep copies share the present one and keep their parametrization.
    remaining = {k: v for k, v in module.parametrizations.items() if k != tensor_name}
    module.__class__ = type_before_parametrizations(module)
    if remaining:
        _give_own_class(module)
        for name, others in remaining.items():
            _install(module, name, others)
    else:
        del module.parametrizations
    _attach(module, tensor_name, tensor)
    return module
