"""Collects findings, and knows what surrounds the line that is being read."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from borch_kernel.check.findings import Finding, Obstacle
from borch_kernel.check.sources import Place


@dataclass
class Attempt:
    """A `try` block, with the exceptions that it survives."""

    catches: tuple[type[BaseException], ...]
    raised: type[BaseException] | None = None


class Recorder:
    def __init__(self, lesson: Path) -> None:
        self.lesson = lesson
        self.in_doubt = False  # the code may never run
        self.gpu_is_checked = False  # it runs under a test that seems to ask for a GPU
        self._attempts: list[Attempt] = []
        self._findings: dict[tuple[object, ...], Finding] = {}

    @contextlib.contextmanager
    def within(self, *, doubt: bool = False, gpu_check: bool = False) -> Iterator[None]:
        before = self.in_doubt, self.gpu_is_checked
        self.in_doubt |= doubt
        self.gpu_is_checked |= gpu_check
        try:
            yield
        finally:
            self.in_doubt, self.gpu_is_checked = before

    @contextlib.contextmanager
    def attempting(self, *catches: type[BaseException]) -> Iterator[Attempt]:
        self._attempts.append(Attempt(catches))
        try:
            yield self._attempts[-1]
        finally:
            self._attempts.pop()

    @contextlib.contextmanager
    def muted(self) -> Iterator[None]:
        kept = dict(self._findings)
        try:
            yield
        finally:
            self._findings = kept

    def is_certain_to_raise(self, kind: type[BaseException]) -> bool:
        return not self.in_doubt and not any(issubclass(kind, a.catches) for a in self._attempts)

    def _is_caught(self, obstacle: Obstacle) -> bool:
        for attempt in reversed(self._attempts):
            if obstacle.raises and issubclass(obstacle.raises, attempt.catches):
                if obstacle.is_certain:
                    attempt.raised = attempt.raised or obstacle.raises
                return True
        return False

    def report(self, obstacle: Obstacle | None, place: Place) -> None:
        if obstacle is None or self._is_caught(obstacle):
            return
        if obstacle.kind == "device" and self.gpu_is_checked:
            return
        caveat = " This code may never run." if self.in_doubt else ""
        finding = Finding(
            str(self.lesson),
            str(place.source.path),
            place.source.cell,
            place.line,
            "problem" if obstacle.is_certain and not self.in_doubt else "warning",
            obstacle.kind,
            obstacle.subject,
            obstacle.message + caveat,
            obstacle.fix,
            place.code,
        )
        key = finding.file, finding.cell, finding.line, finding.subject
        if finding.severity == "problem" or key not in self._findings:
            self._findings[key] = finding

    def findings(self) -> list[Finding]:
        """In reading order: the lesson, then its helpers."""
        return sorted(
            self._findings.values(),
            key=lambda f: (f.file != f.lesson, f.file, f.cell or 0, f.line or 0),
        )
