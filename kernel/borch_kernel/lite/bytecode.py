"""Precompiles Python for the browser, which would otherwise compile all it imports at each start."""

from __future__ import annotations

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from borch_kernel.lite import BuildError, downloads, pins, report

# Contents by their path in the browser, without its leading slash.
Files = dict[str, bytes]

_SCRIPT = Path(__file__).with_name("compile_archives.py")
# Bytecode's format is fixed from a version's first final release.
_IS_SUITABLE = (
    "import sys; v = sys.version_info; "
    f"sys.exit((sys.implementation.name, '%d.%d' % v[:2], v[3]) != ('cpython', '{pins.PYTHON}', 'final'))"
)


def read_zip(path: Path) -> Files:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def write_zip(path: Path, files: Files, compression: int = zipfile.ZIP_STORED) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)  # with a fixed date


def _python(pyodide: Path) -> list[str]:
    """The start of a command that runs a script in the browser's version of Python."""
    for python in filter(None, (sys.executable, shutil.which(f"python{pins.PYTHON}"))):
        if subprocess.run([python, "-c", _IS_SUITABLE], capture_output=True).returncode == 0:
            return [python, "-I"]
    if node := shutil.which("node"):
        return [node, str(_SCRIPT.with_name("run_in_pyodide.mjs")), str(pyodide)]
    raise BuildError(f"neither Node.js nor Python {pins.PYTHON} is installed")


def _compile(groups: dict[Path, Files], pyodide: Path) -> None:
    command = _python(pyodide)
    report(f"  compiling {sum(map(len, groups.values()))} modules")
    with downloads.scratch_folder() as scratch:
        for target, sources in groups.items():
            write_zip(scratch / f"{target.stem}.sources", sources)
        downloads.run_tool([*command, str(_SCRIPT), str(scratch)], "compile")
        for target in groups:
            target.parent.mkdir(exist_ok=True)
            (scratch / f"{target.stem}.compiled").replace(target)


def precompile(groups: list[Files], pyodide: Path) -> Files:
    """The bytecode for each source, or as much as can be had. Each group is cached apart."""
    by_target = {}
    for sources in groups:
        name = downloads.digest(_SCRIPT.read_bytes(), pins.PYTHON, *sources, *sources.values())
        by_target[downloads.cache_folder() / "bytecode" / f"{name}.zip"] = sources
    if new := {path: each for path, each in by_target.items() if not zipfile.is_zipfile(path)}:
        try:
            _compile(new, pyodide)
        except BuildError as error:
            report(
                f"  warning: no bytecode, because {error}\n"
                "  The site will work, and start more slowly. For a quick start, install Node.js "
                f"20 or newer, or Python {pins.PYTHON}, and build again."
            )
    compiled = [read_zip(path) for path in by_target if zipfile.is_zipfile(path)]
    return {name: code for group in compiled for name, code in group.items()}
