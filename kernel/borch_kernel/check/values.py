"""What can be known of a value without running the code. None stands for anything at all."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from borch_kernel.check.sources import Place, Source


@dataclass(frozen=True)
class Named:
    """A builtin, or something from a library, by its full dotted name."""

    name: str


@dataclass(frozen=True)
class Result:
    """What a call to a library returned."""

    of: str


@dataclass(frozen=True)
class Constant:
    """Paths and devices are held as their text. `origin` is where the author wrote it."""

    value: object
    origin: Place | None = field(default=None, compare=False)


@dataclass(eq=False)
class Scope:
    """The names of a function call, a class, an instance, a dict or one of the lesson's modules."""

    parent: Scope | None = None
    names: dict[str, Value] = field(default_factory=dict)
    starred: list[str] = field(default_factory=list)  # libraries, after `from ... import *`

    def owner(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.names:
            scope = scope.parent
        return scope

    @property
    def outermost(self) -> Scope:
        return self.parent.outermost if self.parent else self


@dataclass(eq=False)
class Module(Scope):
    path: Path = Path()  # its file, or the folder of a package


@dataclass(eq=False)
class Class(Scope):
    """Its parent is its first base among the lesson's classes."""

    name: str = ""
    library_bases: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef
    scope: Scope
    source: Source
    defaults: dict[str, Value]
    instance: Scope | None = None  # the latest one, for a method


Value: TypeAlias = Named | Result | Constant | Scope | Function | None


@dataclass(frozen=True)
class Call:
    """A call to something that the lesson does not define."""

    name: str  # the full dotted name, or "" if it is not known
    method: str  # the name's last part
    receiver: Value
    positional: tuple[Value, ...]
    keywords: dict[str, Value]

    def argument(self, position: int, *keywords: str) -> Value:
        if position < len(self.positional):
            return self.positional[position]
        return next((self.keywords[key] for key in keywords if key in self.keywords), None)


def text_of(value: Value) -> str | None:
    return value.value if isinstance(value, Constant) and isinstance(value.value, str) else None


def truth(value: Value) -> bool | None:
    if isinstance(value, Named) and value.name.endswith(".is_available"):
        return True  # the call was forgotten
    return bool(value.value) if isinstance(value, Constant) else None


def either(first: Value, second: Value) -> Value:
    """What is known of a value that may be either. An import outlives its `= None` fallback."""
    if first == second:
        return first
    known = [each for each in (first, second) if each not in (None, Constant(None))]
    is_import = len(known) == 1 and isinstance(known[0], Named | Module | Function | Class)
    return known[0] if is_import and None not in (first, second) else None
