"""Gives shared methods the names that PyTorch shows in reprs and in errors about arguments."""

from __future__ import annotations

from types import FunctionType


def name_methods_after(owner: type, *parts: type) -> None:
    """Rename the methods of base classes that only `owner` uses."""
    for part in parts:
        for member in vars(part).values():
            if isinstance(member, FunctionType):
                member.__qualname__ = f"{owner.__name__}.{member.__name__}"


def copy_init_into(*classes: type) -> None:
    """Give each class its own copy of the `__init__` that it shares with its siblings."""
    for cls in classes:
        shared = getattr(cls, "__init__")  # noqa: B009
        own = FunctionType(
            shared.__code__, shared.__globals__, None, shared.__defaults__, shared.__closure__
        )
        own.__qualname__, own.__annotations__ = f"{cls.__name__}.__init__", shared.__annotations__
        setattr(cls, "__init__", own)  # noqa: B010
