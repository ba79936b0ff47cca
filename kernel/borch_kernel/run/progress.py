"""Tells the user how a batch of jobs is going."""

from __future__ import annotations

import shutil
import sys
import textwrap
import time
from collections.abc import Sequence

from borch_kernel.run.jobs import Job

_HEARTBEAT_SECONDS = 30  # CI systems take a long silence for a hang


class Progress:
    """On standard error: one changing line in a terminal, and a line now and then in a log."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self._finished = 0
        self._width = 0
        self._last_heard = time.monotonic()

    def _show(self, line: str) -> None:
        line = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r{'':{self._width}}\r{line}", end="", file=sys.stderr, flush=True)
        self._width = len(line)

    def clear(self) -> None:
        if self._width:
            self._show("")

    def tick(self) -> None:
        running = "; ".join(f"{job.path.name}: {job.step}" for job in self._jobs if job.step)
        if sys.stderr.isatty():
            self._show(running)
        elif running and time.monotonic() - self._last_heard > _HEARTBEAT_SECONDS:
            print(f"still running {running}", file=sys.stderr, flush=True)
            self._last_heard = time.monotonic()

    def report(self, job: Job) -> None:
        """Print a finished job's result on standard output."""
        self.clear()
        self._finished += 1
        self._last_heard = time.monotonic()
        total = str(len(self._jobs))
        verdict = "FAILED" if job.failure else "ok"
        lines = [
            f"[{self._finished:>{len(total)}}/{total}] {verdict:<6} {job.path} ({job.seconds:.1f} s)"
        ]
        if job.failure:
            text = "\n\n".join(filter(None, job.failure))
            lines += [textwrap.indent(text, "    "), ""]
        print("\n".join(lines), flush=True)
