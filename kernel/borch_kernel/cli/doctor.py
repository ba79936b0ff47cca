"""Check the installation, and say how to mend what is missing."""

from __future__ import annotations

import argparse
import importlib.metadata
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Literal, NamedTuple

from jupyter_client.kernelspec import KernelSpecManager, NoSuchKernel
from jupyter_client.manager import start_new_kernel

from borch_kernel import KERNEL_NAME
from borch_kernel.tutorials import tutorials

_PIP = f'"{sys.executable}" -m pip' if " " in sys.executable else f"{sys.executable} -m pip"
INSTALL_LAB = f"Install it with: {_PIP} install jupyterlab"
_REINSTALL = f"In the project's folder, run: {_PIP} install --force-reinstall --no-deps ."
_PROBE = {"prefix": "__import__('sys').prefix", "sum": "(torch.ones(2) @ torch.ones(2)).item()"}


class Finding(NamedTuple):
    status: Literal["ok", "optional", "problem"]
    text: str
    remedy: str = ""


def _package(name: str, purpose: str, remedy: str) -> Finding:
    try:
        return Finding("ok", f"{name} {importlib.metadata.version(name)}, for {purpose}")
    except importlib.metadata.PackageNotFoundError:
        return Finding("optional", f"{name} is not installed; it is needed for {purpose}", remedy)


def _trial_run(folder: str) -> Finding:
    with tempfile.TemporaryFile("w+") as log:
        try:
            manager, client = start_new_kernel(
                kernel_name=KERNEL_NAME, stdout=subprocess.DEVNULL, stderr=log
            )
        except (RuntimeError, OSError) as error:
            log.seek(0)
            cause = (log.read().strip().splitlines() or [str(error)])[-1]
            return Finding("problem", f"the kernel does not start: {cause}", _REINSTALL)
    try:
        reply = client.execute("", silent=True, user_expressions=_PROBE, reply=True, timeout=60)
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    answers = reply["content"]["user_expressions"]
    prefix, total = (answers[key].get("data", {}).get("text/plain") for key in _PROBE)
    if prefix != repr(sys.prefix):
        remedy = f"The kernel in {folder} hides this one. Remove it, or set JUPYTER_PATH."
        return Finding("problem", f"the kernel runs in another environment, {prefix}", remedy)
    if total != "2.0":
        return Finding("problem", "the kernel starts without a working torch", _REINSTALL)
    return Finding("ok", "the kernel starts in this environment, with torch preloaded")


def _findings() -> Iterator[Finding]:
    yield Finding("ok", f"Python {platform.python_version()} at {sys.executable}")
    try:
        folder = KernelSpecManager().get_kernel_spec(KERNEL_NAME).resource_dir
    except NoSuchKernel:
        yield Finding("problem", f"Jupyter does not list the kernel {KERNEL_NAME}", _REINSTALL)
    else:
        shared = os.path.dirname(os.path.dirname(folder))
        elsewhere = f"For a Jupyter in another environment, add {shared} to JUPYTER_PATH."
        yield Finding("ok", f"the kernel {KERNEL_NAME} is registered in {folder}", elsewhere)
        yield _trial_run(folder)
    if count := len(tutorials()):
        yield Finding("ok", f"{count} tutorials")
    else:
        yield Finding("problem", "the tutorials are missing", _REINSTALL)
    yield _package("jupyterlab", "`borch lab`", INSTALL_LAB)
    yield _package("ml_dtypes", "torch.bfloat16", f"Install it with: {_PIP} install ml_dtypes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if there is a problem. Optional parts do not count."


def run(arguments: argparse.Namespace) -> int:
    failed = False
    for status, text, remedy in _findings():
        print(f"{status:<9}{text}" + (f"\n{'':<9}{remedy}" if remedy else ""), flush=True)
        failed |= status == "problem"
    return int(failed)
