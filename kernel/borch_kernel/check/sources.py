"""Turns a cell or a file into a syntax tree whose line numbers are the author's."""

from __future__ import annotations

import ast
import importlib.util
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

from borch_kernel.notebook_files import UnreadableFile, read_bytes

MAX_CHARACTERS = 2_000_000
_MAX_MAGICS = 400  # IPython reads the whole cell again for each, and gives up at 500
# IPython lets a cell of one line leave out the % of a magic.
_AUTOMAGIC = re.compile(
    r"(pip|conda|cd|ls|cat|cp|mv|rm|mkdir|run|env|time|timeit|matplotlib|load_ext) +[^\s=(].*"
)


@dataclass(frozen=True, eq=False)
class Source:
    path: Path
    cell: int | None
    text: str


class Place(NamedTuple):
    source: Source
    line: int | None

    @property
    def code(self) -> str:
        lines = self.source.text.split("\n")
        return lines[self.line - 1].strip() if self.line and self.line <= len(lines) else ""


class _KeepingLines(TransformerManager):
    """IPython joins a magic's continuation lines, which would move the lines below them."""

    def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
        is_changed, new = super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]
        if lost := len(lines) - len(new):
            at = next((n for n, line in enumerate(new) if line != lines[n]), len(new) - 1) + 1
            new[at:at] = ["\n"] * lost
        return is_changed, new


def read_script(path: Path) -> Source:
    try:
        return Source(path, None, importlib.util.decode_source(read_bytes(path)))
    except (SyntaxError, UnicodeDecodeError):
        raise UnreadableFile(path, "it is not UTF-8 text; save it as UTF-8") from None


def parse_python(text: str, lines_before: int = 0) -> ast.Module:
    """Raises SyntaxError."""
    if len(text) > MAX_CHARACTERS:
        raise SyntaxError(f"it has more than {MAX_CHARACTERS:,} characters, the limit of the check")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse("\n" * lines_before + text)
    except (MemoryError, RecursionError):
        raise SyntaxError("it is nested too deeply") from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None


def parse_cell(text: str, lines_before: int = 0) -> ast.Module:
    """Magics and shell lines become calls on `get_ipython()`. Raises SyntaxError."""
    if _AUTOMAGIC.fullmatch(text.strip()):
        text = re.sub(r"(?=\S)", "%", text, count=1)
    try:
        return parse_python(text, lines_before)
    except SyntaxError:
        if len(text) > MAX_CHARACTERS:
            raise
    if len(re.findall(r"(?m)^\s*[%!]", text)) > _MAX_MAGICS:
        raise SyntaxError(f"it has more than {_MAX_MAGICS} magics, the limit of the check")
    lines_before += text[: len(text) - len(text.lstrip())].count("\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            text = _KeepingLines().transform_cell(text)  # type: ignore[no-untyped-call]
    except SyntaxError as error:
        error.lineno = (error.lineno or 1) + lines_before
        raise
    except (RuntimeError, ValueError) as error:
        raise SyntaxError(str(error)) from None
    return parse_python(text, lines_before)
