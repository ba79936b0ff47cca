"""Names classes as PyTorch's compiled ones are named."""

from __future__ import annotations

_set_error_name = vars(type)["__name__"].__set__


class Compiled(type):
    """Keeps `__name__` short, while Python's errors say "'torch.Size' object is not callable"."""

    @property
    def __name__(cls) -> str:  # type: ignore[override]
        return cls.__qualname__


def name_class(cls: Compiled, dotted: str) -> None:
    cls.__module__, _, cls.__qualname__ = dotted.rpartition(".")
    _set_error_name(cls, dotted)
