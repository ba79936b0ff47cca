"""What the check finds, and how it is printed."""

from __future__ import annotations

import itertools
import os
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from borch_kernel.run.outputs import plain

Kind = Literal[
    "absent", "unknown", "device", "download", "shell", "package", "file", "syntax", "unreadable",
    "order", "difference",
]  # fmt: skip
_MAX_PLACES = 8
_MAX_CODE = 120


@dataclass(frozen=True)
class Obstacle:
    """Something that does not work, wherever it stands."""

    kind: Kind
    subject: str
    message: str
    fix: str
    raises: type[BaseException] | None = None  # None if catching the error is no way around it
    is_certain: bool = True


@dataclass(frozen=True)
class Finding:
    """An obstacle in its place. The fields are those of `borch check --json`."""

    lesson: str
    file: str  # the lesson, or a helper module that it imports
    cell: int | None  # from 1, counting every kind of cell
    line: int | None
    severity: Literal["problem", "warning"]
    kind: Kind
    subject: str
    message: str
    fix: str
    code: str = ""

    @property
    def place(self) -> str:
        is_helper = self.file != self.lesson
        parts = (
            is_helper and os.path.relpath(self.file, os.path.dirname(self.lesson) or "."),
            self.cell and f"cell {self.cell}",
            self.line and f"line {self.line}",
        )
        return ", ".join(part for part in parts if isinstance(part, str)) or "the file"


def _paragraph(first: Finding, *repeats: Finding) -> Iterator[str]:
    yield f"  {first.place}: {first.severity}: {first.message}"
    for line in first.code.splitlines():
        yield f"      {line[:_MAX_CODE]}{'...' * (len(line) > _MAX_CODE)}"
    if first.fix:
        yield textwrap.fill(
            f"Fix: {first.fix}",
            100,
            initial_indent=" " * 4,
            subsequent_indent=" " * 9,
            break_on_hyphens=False,
            break_long_words=False,
        )
    if repeats:
        more = f"; and {len(repeats) - _MAX_PLACES} more" if len(repeats) > _MAX_PLACES else ""
        yield f"    Also at {'; '.join(each.place for each in repeats[:_MAX_PLACES])}{more}"


def as_text(findings: Sequence[Finding]) -> str:
    """A block for each lesson. A repeated finding is given once, with its other places."""
    blocks = []
    for lesson, its_findings in itertools.groupby(findings, lambda finding: finding.lesson):
        alike: dict[tuple[str, ...], list[Finding]] = {}
        for each in its_findings:
            alike.setdefault((each.severity, each.subject, each.message), []).append(each)
        lines = [line for group in alike.values() for line in _paragraph(*group)]
        blocks.append("\n".join([lesson, *lines]))
    return plain("\n\n".join(blocks))
