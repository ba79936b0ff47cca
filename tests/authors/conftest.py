import os
import subprocess
import sys

import pytest

from support.processes import ROOT

_BORCH = "import sys; from borch_kernel.cli import main; sys.exit(main())"


@pytest.fixture(scope="module", autouse=True)
def private_environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"):
            patch.setenv(name, str(folder / name.lower()))
        for path in (ROOT, ROOT / "kernel"):
            patch.setenv("PYTHONPATH", str(path), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def start_borch():
    """Starts the `borch` command in a folder, with its output piped."""

    def start(folder, *words, **environment):
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _BORCH, *words],
            cwd=folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start
