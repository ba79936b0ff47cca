"""Runs a notebook on borch and on real PyTorch, and finds the cells whose outputs differ."""

from __future__ import annotations

import copy
import itertools
import math
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from borch_kernel.check.findings import Finding
from borch_kernel.notebook_files import read_notebook
from borch_kernel.run.jobs import Failure, Job, run_jobs
from borch_kernel.run.notebooks import Settings, execute, stock_kernel
from borch_kernel.run.outputs import card_kind, headline, plain
from borch_kernel.run.progress import Progress

# Equal seeds, so that a lesson which sets none can be compared too.
_SETUP = """\
import torch
torch.manual_seed(0), __import__("random").seed(0), __import__("numpy").random.seed(0)
"""
_NUMBER = re.compile(r"((?<![\w.])-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)")
_CHANGES_EVERY_RUN = re.compile(
    r"""(?<=\bat\ )0x[0-9a-fA-F]+ | ^(CPU\ times|Wall\ time):.* | ^.*\bper\ loop\ \(mean.*
      | (?<=\d)\+(lite|cpu|cu\d+)\b | \[[\d:]+<[^\]]*\]""",
    re.VERBOSE | re.MULTILINE,
)
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-4, 1e-6
_MAX_LINES = 12


def _shown(cell: Any) -> list[str]:
    """A cell's text, without cards and warnings, which are not meant to be the same."""
    parts = []
    for output in cell.get("outputs", ()):
        if output.output_type == "error":
            parts.append(f"\n{headline(output)}\n")
        elif output.get("name") == "stdout":
            parts.append(output.text)
        elif "data" in output and not card_kind(output):
            parts.append(f"\n{output.data.get('text/plain', '')}\n")
    lines = _CHANGES_EVERY_RUN.sub("", plain("".join(parts))).splitlines()
    return [line.rstrip() for line in lines if line.strip()]


def _is_close(first: str, second: str) -> bool:
    """Whole numbers must be equal. Others may differ by rounding, or by 1 in the last digit shown."""
    mantissa, _, exponent = first.partition("e")
    decimals = len(mantissa.partition(".")[2])
    if any(each.lstrip("-").isdigit() for each in (first, second)):
        return first == second
    last_digit = 1.01 * float(f"1e{int(exponent[:5] or 0) - decimals}") if decimals > 2 else 0
    tolerance = max(last_digit, _ABSOLUTE_TOLERANCE)
    return math.isclose(float(first), float(second), rel_tol=_RELATIVE_TOLERANCE, abs_tol=tolerance)


def same_line(first: str, second: str) -> bool:
    ours, theirs = _NUMBER.split(first), _NUMBER.split(second)
    return len(ours) == len(theirs) and all(
        a == b or (_is_close(a, b) if position % 2 else a.split() == b.split())
        for position, (a, b) in enumerate(zip(ours, theirs, strict=True))
    )


def _differences(on_torch: list[str], on_borch: list[str]) -> Iterator[str]:
    for theirs, ours in itertools.zip_longest(on_torch, on_borch):
        if theirs is None or ours is None or not same_line(theirs, ours):
            yield f"torch: {'(nothing)' if theirs is None else theirs}"
            yield f"borch: {'(nothing)' if ours is None else ours}"


def _compare(job: Job, python: str, timeout: float, findings: list[Finding]) -> Failure | None:
    """Add a finding for each cell that differs. A Failure means that a run did not finish."""
    on_borch = read_notebook(job.path)
    on_torch = copy.deepcopy(on_borch)
    if failure := execute(on_torch, job, Settings(timeout, stock_kernel(python), _SETUP, True)):
        return failure._replace(summary=f"On PyTorch, {failure.summary}")
    if failure := execute(on_borch, job, Settings(timeout, setup=_SETUP, allow_errors=True)):
        return failure._replace(summary=f"On borch, {failure.summary}")
    for number, cells in enumerate(zip(on_torch.cells, on_borch.cells, strict=True), 1):
        theirs, ours = map(_shown, cells)
        if lines := list(itertools.islice(_differences(theirs, ours), _MAX_LINES)):
            path, message = str(job.path), "The output differs from PyTorch's."
            findings.append(
                Finding(
                    path,
                    path,
                    number,
                    None,
                    "problem",
                    "difference",
                    f"cell {number}",
                    message,
                    "",
                    "\n".join(lines),
                )
            )
    return None


def against_torch(
    lessons: Sequence[Path], python: str, at_once: int, timeout: float
) -> list[Finding]:
    """`python` is an interpreter that has real PyTorch and ipykernel."""
    found: dict[Path, list[Finding]] = {lesson: [] for lesson in lessons}

    def finished(job: Job) -> None:
        if job.failure:
            path, (summary, details) = str(job.path), job.failure
            message = f"The outputs could not be compared. {summary}"
            found[job.path].append(
                Finding(
                    path, path, None, None, "problem", "difference", "run", message, "", details
                )
            )

    jobs = [Job(lesson) for lesson in lessons]
    progress = Progress(jobs)
    try:
        run_jobs(
            jobs,
            lambda job: _compare(job, python, timeout, found[job.path]),
            at_once,
            finished,
            progress.tick,
        )
    finally:
        progress.clear()
    return [finding for findings in found.values() for finding in findings]


def can_compare(python: str) -> bool:
    test = "import importlib.util as u; raise SystemExit(not all(map(u.find_spec, ('torch', 'ipykernel'))))"
    return subprocess.run([python, "-c", test], capture_output=True, check=False).returncode == 0
