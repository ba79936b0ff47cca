"""Check the installation, and say how to mend what is missing."""

from __future__ import annotations

import argparse
import platform
import sys
from collections.abc import Iterator

from borch_kernel.health.finding import Finding, install_command, reinstall

INSTALL_LAB = f"Install it with: {install_command('jupyterlab')}"


def _findings() -> Iterator[Finding]:
    # Imported here, since every `borch` command loads this module.
    from borch_kernel.health.extras import check_extras
    from borch_kernel.health.kernel import check_kernel
    from borch_kernel.health.labextension import check_extension
    from borch_kernel.tutorials import tutorials

    yield Finding("ok", f"Python {platform.python_version()} at {sys.executable}")
    yield from check_kernel()
    yield check_extension()
    if count := len(tutorials()):
        yield Finding("ok", f"{count} tutorials")
    else:
        yield Finding("problem", "the tutorials are missing", reinstall())
    yield from check_extras()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if there is a problem. Optional parts do not count."


def run(arguments: argparse.Namespace) -> int:
    failed = False
    for status, text, remedy in _findings():
        print(f"{status:<9}{text}" + (f"\n{'':<9}{remedy}" if remedy else ""), flush=True)
        failed |= status == "problem"
    return int(failed)
