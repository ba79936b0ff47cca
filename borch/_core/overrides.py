"""The `__torch_function__` protocol, by which subclasses and look-alikes take over public ops."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from borch._core.errors import mistake
from borch._core.state import mode
from borch._core.tensor import Tensor


def no_override(func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """As a subclass's `__torch_function__`, makes ops treat it as a plain tensor."""
    with overrides_disabled():
        return func(*args, **(kwargs or {}))


@contextlib.contextmanager
def overrides_disabled() -> Iterator[None]:
    before, mode.overrides_enabled = mode.overrides_enabled, False
    try:
        yield
    finally:
        mode.overrides_enabled = before


def overriders(values: Iterable[Any]) -> list[Any]:
    """One value per overriding type, also from inside lists, with subclasses before their bases."""
    found: list[Any] = []
    for value in values:
        for item in value if isinstance(value, list | tuple) else (value,):
            kind = type(item)
            if kind is Tensor or getattr(kind, "__torch_function__", no_override) is no_override:
                continue
            if (
                kind.__mro__[-2].__module__ == "torch._C"
            ):  # real PyTorch's would call us back forever
                continue
            if isinstance(item, Tensor) and not mode.overrides_enabled:
                continue
            if all(type(other) is not kind for other in found):
                bases = (i for i, other in enumerate(found) if isinstance(item, type(other)))
                found.insert(next(bases, len(found)), item)
    return found


def dispatch(
    func: Callable[..., Any], handlers: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    types = tuple(map(type, handlers))
    for handler in handlers:
        result = handler.__torch_function__(func, types, args, kwargs)
        if result is not NotImplemented:
            return result
    message = (
        f"no implementation found for 'torch.{func.__name__}' "
        f"on types that implement __torch_function__: {list(types)}"
    )
    raise mistake(TypeError, message)


def _as_class(value: Any, cls: type[Tensor]) -> Any:
    if isinstance(value, Tensor) and not isinstance(value, cls):
        return value.as_subclass(cls)
    if isinstance(value, list | tuple) and any(isinstance(item, Tensor) for item in value):
        return type(value)([_as_class(item, cls) for item in value])
    return value


def _keep_subclass(
    cls: type[Tensor], func: Any, types: Any, args: Any = (), kwargs: Any = None
) -> Any:
    if not all(issubclass(cls, kind) for kind in types):
        return NotImplemented
    with overrides_disabled():
        return _as_class(func(*args, **(kwargs or {})), cls)


setattr(Tensor, "__torch_function__", classmethod(_keep_subclass))  # noqa: B010
