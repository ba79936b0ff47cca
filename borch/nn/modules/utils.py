"""Small helpers for layers, under the names that other libraries import."""

from __future__ import annotations

from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any

from borch._core.absent import module_getattr

__all__ = ["consume_prefix_in_state_dict_if_present"]
__getattr__ = module_getattr(__name__)


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    def as_tuple(x: Any) -> tuple[Any, ...]:
        return tuple(x) if isinstance(x, Iterable) else (x,) * n

    as_tuple.__name__ = name
    return as_tuple


_single, _pair = _ntuple(1, "_single"), _ntuple(2, "_pair")
_triple, _quadruple = _ntuple(3, "_triple"), _ntuple(4, "_quadruple")


def _reverse_repeat_tuple(t: Sequence[Any], n: int) -> tuple[Any, ...]:
    return sum([(each,) * n for each in t[::-1]], ())


def settings_repr(module: object, names: str) -> str:
    """`name=value` for each of the space-separated attributes."""
    return ", ".join(f"{name}={getattr(module, name)}" for name in names.split())


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Strip `prefix`, such as DataParallel's "module.", from the keys, in place."""

    def strip(entries: MutableMapping[str, Any], root: str | None) -> None:
        for key in [key for key in entries if key and (key.startswith(prefix) or key == root)]:
            entries[key[len(prefix) :]] = entries.pop(key)

    strip(state_dict, None)
    strip(getattr(state_dict, "_metadata", {}), prefix.replace(".", ""))
