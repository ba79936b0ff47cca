"""Real Pyodide under Node. Its parts come from npm and PyPI on first use, into `.cache/`."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.processes import ROOT

PYODIDE, NUMPY = "314.0.8", "2.6.0rc1"  # the only numpy on PyPI that is built for this Pyodide
HOME = ROOT / ".cache" / f"pyodide-{PYODIDE}-numpy-{NUMPY}"


def _fetch():
    HOME.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=HOME.parent) as scratch:
        folder = Path(scratch, "parts")
        npm = [shutil.which("npm"), "install", "--silent", "--no-audit", "--no-fund", "--prefix"]
        subprocess.run([*npm, folder, f"pyodide@{PYODIDE}"], check=True)
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        target = ["--python-version", "3.14", "--platform", "pyemscripten_2026_0_wasm32"]
        subprocess.run([*pip, *target, "-d", folder, f"numpy=={NUMPY}"], check=True)
        if not HOME.exists():  # another test process may have been quicker
            folder.rename(HOME)


def run_in_pyodide(source, *folders):
    """Run source with borch importable, and return its output. `folders` are /mnt/2 onward."""
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("Pyodide needs Node.js and npm")
    if not HOME.exists():
        _fetch()
    parts = [HOME / "node_modules" / "pyodide", next(HOME.glob("numpy*.whl"))]
    command = [
        "node",
        ROOT / "benchmarks/pyodide_run.mjs",
        *parts,
        source,
        ROOT,
        ROOT / "tests",
        *folders,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
