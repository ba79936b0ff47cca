"""Whether Jupyter finds the kernel, and whether it works."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel
from jupyter_client.manager import start_new_kernel

from borch_kernel import KERNEL_NAME
from borch_kernel.health.finding import Finding, reinstall

_PROBE = {"prefix": "__import__('sys').prefix", "sum": "(torch.ones(2) @ torch.ones(2)).item()"}


def _trial_run(folder: Path) -> Finding:
    with tempfile.TemporaryFile("w+") as log:
        try:
            manager, client = start_new_kernel(
                kernel_name=KERNEL_NAME, stdout=subprocess.DEVNULL, stderr=log
            )
        except (RuntimeError, OSError) as error:
            log.seek(0)
            cause = (log.read().strip().splitlines() or [str(error)])[-1]
            return Finding("problem", f"the kernel does not start: {cause}", reinstall())
    try:
        reply = client.execute("", silent=True, user_expressions=_PROBE, reply=True, timeout=60)
    except TimeoutError:
        return Finding("problem", "the kernel starts, but does not answer", reinstall())
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    answers = reply["content"]["user_expressions"]
    prefix, total = (answers[key].get("data", {}).get("text/plain") for key in _PROBE)
    if prefix != repr(sys.prefix):
        remedy = f"The kernel in {folder} hides this one. Remove it, or set JUPYTER_PATH."
        return Finding("problem", f"the kernel runs in another environment, {prefix}", remedy)
    if total != "2.0":
        return Finding("problem", "the kernel starts without a working torch", reinstall())
    return Finding("ok", "the kernel starts in this environment, with torch preloaded")


def check_kernel() -> Iterator[Finding]:
    try:
        folder = Path(KernelSpecManager().get_kernel_spec(KERNEL_NAME).resource_dir)
    except NoSuchKernel:
        yield Finding("problem", f"Jupyter does not list the kernel {KERNEL_NAME}", reinstall())
    except ValueError as error:
        remedy = f"`jupyter --paths` lists where kernels/{KERNEL_NAME} may be. Delete it. "
        yield Finding(
            "problem", f"the kernel's kernel.json is damaged: {error}", remedy + reinstall()
        )
    else:
        elsewhere = (
            f"For a Jupyter in another environment, add {folder.parents[1]} to JUPYTER_PATH."
        )
        yield Finding("ok", f"the kernel {KERNEL_NAME} is registered in {folder}", elsewhere)
        yield _trial_run(folder)
