import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_python(source, *, shim=False, cwd=None):
    """Run source in a new interpreter, with `torch` real or under the shim. Return its output."""
    prelude = "import borch; borch.install()\n" if shim else ""
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(source)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
