"""Runs a Python script under the shim, in a process of its own."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import IO

from borch_kernel.run.jobs import POLL_SECONDS, Failure, Job
from borch_kernel.run.outputs import last_lines
from borch_kernel.run.processes import ProcessTree, how_it_ended


def exit_status(
    job: Job, arguments: Sequence[str], timeout: float | None, log: IO[bytes] | None = None
) -> int:
    """Without a `log`, the script has the terminal. Raises TimeoutError."""
    command = [sys.executable, "-P", "-m", "borch_kernel.run.shimmed", str(job.path), *arguments]
    environment = os.environ | (
        {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"} if log else {}
    )
    stdin = subprocess.DEVNULL if log else None
    with subprocess.Popen(command, env=environment, stdin=stdin, stdout=log, stderr=log) as process:
        processes, start = ProcessTree(process.pid), time.monotonic()
        try:
            while not job.cancelled.is_set():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    return process.wait(POLL_SECONDS)
                processes.note()
                if timeout is not None and time.monotonic() - start > timeout:
                    raise TimeoutError(f"timed out after {timeout:g} s")
            raise InterruptedError("interrupted")
        except KeyboardInterrupt:
            # Ctrl-C reached the script too, and it may be saving a checkpoint.
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(5)
            raise
        finally:
            processes.kill()


def execute(job: Job, arguments: Sequence[str], timeout: float | None) -> Failure | None:
    """Run a script as one job of several. Its output is shown only if it fails."""
    job.step = "running"
    with tempfile.TemporaryFile() as log:
        try:
            if not (status := exit_status(job, arguments, timeout, log)):
                return None
            summary = how_it_ended(status)
        except TimeoutError as error:
            summary = str(error)
        log.seek(max(0, log.seek(0, os.SEEK_END) - 20_000))
        return Failure(summary, last_lines(log.read().decode(errors="replace"), 60))
