"""Modules that hold other modules or parameters, as a list or a dict would."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.parameter import Parameter
from borch._core.tensor import Tensor, legacy_type_name
from borch.nn.modules.module import Module, _addindent

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]
__getattr__ = module_getattr(__name__)


def _position(index: Any, count: int) -> int:
    index = operator.index(index)
    if not -count <= index < count:
        raise mistake(IndexError, f"index {index} is out of range")
    return index % count


def _require_iterable(values: object, method: str, what: str = "an iterable") -> None:
    if not isinstance(values, Iterable) or isinstance(values, Tensor):
        message = f"{method} should be called with {what}, but got {type(values).__name__}"
        raise mistake(TypeError, message)


def _pairs(source: Any, owner: str) -> Iterator[tuple[str, Any]]:
    """The items of a mapping, or the pairs in any other iterable."""
    _require_iterable(source, f"{owner}.update", "an iterable of key/value pairs")
    is_mapping = isinstance(source, Mapping | _Keyed)
    for position, pair in enumerate(source.items() if is_mapping else source):
        subject = f"{owner} update sequence element #{position}"
        if not isinstance(pair, Iterable):
            raise mistake(TypeError, f"{subject} should be Iterable; is{type(pair).__name__}")
        if len(both := tuple(pair)) != 2:
            raise mistake(ValueError, f"{subject} has length {len(both)}; 2 is required")
        yield both[0], both[1]


class _ModuleSequence(Module):
    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def _key(self, index: Any) -> str:
        return list(self._modules)[_position(index, len(self))]

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, self._key(index), module)

    def _renumber(self, modules: Iterable[Module]) -> None:
        self._modules = {str(position): module for position, module in enumerate(modules)}

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index if isinstance(index, slice) else _position(index, len(self))]
        self._renumber(modules)

    def _insert(self, index: int, module: Module) -> None:
        modules = list(self)
        modules.insert(index, module)
        self._renumber(modules)

    def append(self, module: Module) -> Self:
        """Add a module at the end."""
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Add several modules at the end."""
        _require_iterable(modules, f"{type(self).__name__}.extend")
        for module in list(modules):
            self.append(module)
        return self

    def pop(self, key: int | slice) -> Any:
        """Remove and return the module at an index."""
        removed = self[key]  # type: ignore[index]
        del self[key]
        return removed


class Sequential(_ModuleSequence):
    """Runs modules in order, each on the output of the last. An OrderedDict gives them names."""

    def __init__(self, *args: Any) -> None:
        super().__init__()
        is_named = len(args) == 1 and isinstance(args[0], OrderedDict)
        named = args[0] if is_named else {str(i): module for i, module in enumerate(args)}
        for name, module in named.items():
            self.add_module(name, module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(OrderedDict(list(self._modules.items())[index]))
        return self._modules[self._key(index)]

    def insert(self, index: int, module: Module) -> Self:
        """Put a module before the one at `index`."""
        if not isinstance(module, Module):
            raise mistake(AssertionError, f"module should be of type: {Module}")
        if abs(index) > len(self):
            raise mistake(IndexError, f"Index out of range: {index}")
        self._insert(index, module)
        return self

    def __iadd__(self, other: Sequential) -> Self:
        if not isinstance(other, Sequential):
            message = f"add operator supports only objects of Sequential class, but {type(other)} is given."
            raise mistake(ValueError, message)
        return self.extend(other)

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self).__iadd__(other)

    def _repeated(self, count: int) -> list[Module]:
        if not isinstance(count, int):
            raise mistake(
                TypeError, f"unsupported operand type(s) for *: {type(self)} and {type(count)}"
            )
        if count <= 0:
            raise mistake(
                ValueError, f"Non-positive multiplication factor {count} for {type(self)}"
            )
        return list(self) * count

    def __mul__(self, count: int) -> Sequential:
        return Sequential(*self._repeated(count))

    __rmul__ = __mul__

    def __imul__(self, count: int) -> Self:
        return self.extend(self._repeated(count)[len(self) :])


class ModuleList(_ModuleSequence):
    """A list whose modules are registered, which those in a Python list are not."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return self._modules[str(_position(index, len(self)))]

    def insert(self, index: int, module: Module) -> None:
        """Put a module before the one at `index`."""
        self._insert(index, module)

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _child_lines(self) -> list[str]:
        lines, start = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            label = f"({start}):" if count == 1 else f"({start}-{start + count - 1}): {count} x"
            lines.append(f"{label} {_addindent(text, 2)}")
            start += count
        return lines


class _Keyed(Module):
    """The methods of a dict, for a subclass with `_entries` and the operators for items."""

    def __len__(self) -> int:
        return len(self._entries())

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __contains__(self, key: str) -> bool:
        return key in self._entries()

    def keys(self) -> Iterable[str]:
        return self._entries().keys()

    def values(self) -> Iterable[Any]:
        return self._entries().values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._entries().items()

    def pop(self: Any, key: str) -> Any:
        removed = self[key]
        del self[key]
        return removed

    def clear(self) -> None:
        for key in list(self):
            self.pop(key)


class ModuleDict(_Keyed):
    """A dict whose modules are registered. It keeps the order of insertion."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def _entries(self) -> dict[str, Any]:
        return self._modules

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def update(self, modules: Any) -> None:
        """Add the modules of a mapping, or of (name, module) pairs."""
        for key, module in _pairs(modules, "ModuleDict"):
            self[key] = module


class _ParameterHolder(Module):
    def _hold(self, name: str, value: Any) -> None:
        is_plain = isinstance(value, Tensor) and not isinstance(value, Parameter)
        setattr(self, name, Parameter(value) if is_plain else value)

    @staticmethod
    def _line(name: object, value: Any, kind: Any) -> str:
        if not isinstance(value, Tensor):
            return f"  ({name}): Object of type: {type(value).__name__}"
        title = "Parameter" if isinstance(value, Parameter) else "Tensor"
        size = "x".join(map(str, value.size()))
        return f"  ({name}): {title} containing: [{kind(value)} of size {size}]"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        name = "ParameterList" if isinstance(self, ParameterList) else "ParameterDict"
        raise mistake(RuntimeError, f"{name} should not be called.")


class ParameterList(_ParameterHolder):
    """A list whose tensors become registered parameters."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, str(_position(index, len(self))))

    def __setitem__(self, index: int, value: Any) -> None:
        self._hold(str(_position(index, len(self))), value)

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def append(self, value: Any) -> Self:
        """Add a value at the end."""
        self._size += 1
        self[-1] = value
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Add several values at the end."""
        _require_iterable(values, "ParameterList.extend")
        for value in values:
            self.append(value)
        return self

    def __iadd__(self, values: Iterable[Any]) -> Self:
        return self.extend(values)

    def extra_repr(self) -> str:
        return "\n".join(self._line(*item, lambda tensor: tensor.dtype) for item in enumerate(self))


class ParameterDict(_Keyed, _ParameterHolder):
    """A dict whose tensors become registered parameters. A plain dict's keys are sorted."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def _entries(self) -> dict[str, Any]:
        return {key: self[key] for key in self._keys}

    @staticmethod
    def _checked(key: object) -> str:
        if not isinstance(key, str):
            message = f"Index given to ParameterDict cannot be used as a key as it is not a string (type is '{type(key).__name__}')."
            raise mistake(TypeError, message)
        return key

    def __getitem__(self, key: str) -> Any:
        return getattr(self, self._checked(key))

    def __setitem__(self, key: str, value: Any) -> None:
        self._hold(self._checked(key), value)
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._keys else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        self[key] = self.get(key, default)
        return self[key]

    def popitem(self) -> tuple[str, Any]:
        key, _ = dict(self._keys).popitem()
        return key, self.pop(key)

    def copy(self) -> ParameterDict:
        return ParameterDict(self)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        return ParameterDict((key, default) for key in keys)

    def update(self, parameters: Any) -> None:
        """Add the values of a mapping, or of (name, value) pairs."""
        if isinstance(parameters, Mapping) and not isinstance(parameters, OrderedDict):
            parameters = sorted(parameters.items())
        for key, value in _pairs(parameters, "ParameterDict"):
            self[key] = value

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def __or__(self, other: Any) -> ParameterDict:
        return self.copy().__ior__(other)

    def __ror__(self, other: Any) -> Any:
        merged = other.copy()
        merged.update(self)
        return merged

    def extra_repr(self) -> str:
        return "\n".join(self._line(*item, legacy_type_name) for item in self.items())
