"""Callbacks that can be taken back."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

HookTable: TypeAlias = OrderedDict[int, Any]


class RemovableHandle:
    """Reserves a key in tables of hooks. `remove`, or leaving a `with` block, clears it."""

    next_id = 0

    def __init__(
        self, hooks_dict: HookTable, *, extra_dict: HookTable | Iterable[HookTable] | None = None
    ) -> None:
        extra = [extra_dict] if isinstance(extra_dict, dict) else list(extra_dict or ())
        self.id = RemovableHandle.next_id
        RemovableHandle.next_id += 1
        self._tables = [weakref.ref(table) for table in (hooks_dict, *extra)]

    def _live_tables(self) -> list[HookTable]:
        return [table for reference in self._tables if (table := reference()) is not None]

    def remove(self) -> None:
        for table in self._live_tables():
            table.pop(self.id, None)

    def __getstate__(self) -> tuple[Any, ...]:
        first, *extra = self._live_tables() or [OrderedDict()]
        return first, self.id, tuple(extra)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        first, self.id, *extra = state
        self._tables = [weakref.ref(table) for table in (first, *(extra[0] if extra else ()))]
        RemovableHandle.next_id = max(RemovableHandle.next_id, self.id + 1)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def add_hook(table: HookTable, hook: Callable[..., Any]) -> RemovableHandle:
    handle = RemovableHandle(table)
    table[handle.id] = hook
    return handle
