"""What the kernel's hints cost, as a share of a workload's CPU time.

    python benchmarks/hints.py [--steps N] [--pairs N] [NAME ...]

Each sample is one cell that runs a few steps of a workload, in an IPython shell with the extension.
Cells with hints on and off alternate, and the figure is the median ratio within a pair. It includes
the close look that hints take at the first rounds of each cell.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import runpy
import statistics
import time
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


def cell_seconds(shell: InteractiveShell, steps: int, hints: str) -> float:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        shell.run_line_magic("borch", f"hints {hints}")
        shell.run_cell("step()", store_history=True)  # switching on sets the detectors up anew
        start = time.process_time()
        shell.run_cell(f"for _ in range({steps}): step()", store_history=True).raise_error()
        seconds = time.process_time() - start
    if "Hint:" in printed.getvalue():
        raise SystemExit(f"A correct workload got a hint:\n{printed.getvalue()}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["tiny_ops", "loader"])
    parser.add_argument("--steps", type=int, default=10, help="steps in a cell")
    parser.add_argument("--pairs", type=int, default=40, help="pairs of cells")
    options = parser.parse_args()
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_line_magic("load_ext", "borch_kernel")
    workloads = runpy.run_path(str(Path(__file__).with_name("workloads.py")))
    for name in options.names:
        shell.push({"step": workloads[name]()})
        samples = []
        for pair in range(options.pairs):
            order = ("on", "off") if pair % 2 else ("off", "on")
            samples.append({each: cell_seconds(shell, options.steps, each) for each in order})
        ratio = statistics.median(each["on"] / each["off"] for each in samples)
        base = statistics.median(each["off"] for each in samples) / options.steps
        print(f"{name:10} {base * 1000:7.2f} ms a step, hints add {ratio - 1:+.1%}")


if __name__ == "__main__":
    main()
