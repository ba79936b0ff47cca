import runpy
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from support.processes import ROOT

LAUNCHER = ROOT / "kernel/kernelspec/launch.py"
IN_PREFIX = "share/jupyter/kernels/pytorch-lite/launch.py"
launch = SimpleNamespace(**runpy.run_path(str(LAUNCHER)))


def created(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


@pytest.mark.parametrize(
    "command",
    ["bin/borch-kernel", "Scripts/borch-kernel.exe", "Python312/Scripts/borch-kernel.exe"],
)
def test_the_command_is_found_in_each_layout(tmp_path, command):
    prefix = tmp_path / "my [env]"
    assert launch.find_command(created(prefix / IN_PREFIX)) is None
    expected = created(prefix / command)
    assert launch.find_command(prefix / IN_PREFIX) == expected
    (tmp_path / "link").symlink_to((prefix / IN_PREFIX).parent)
    assert launch.find_command(tmp_path / "link/launch.py") == expected


def test_a_stray_copy_says_what_is_wrong(jupyter_path):
    stray = jupyter_path / "kernels/pytorch-lite/launch.py"
    done = subprocess.run([sys.executable, "-I", "-S", stray], capture_output=True, text=True)
    assert done.returncode == 1
    assert "JUPYTER_PATH" in done.stderr


def test_on_windows_the_kernel_watches_the_launcher_which_watches_jupyter(monkeypatch):
    winapi = mock.Mock(WAIT_OBJECT_0=0)
    winapi.DuplicateHandle.return_value = 44
    winapi.WaitForMultipleObjects.return_value = 0
    monkeypatch.setitem(sys.modules, "_winapi", winapi)
    monkeypatch.setattr("signal.signal", mock.Mock())
    monkeypatch.setenv("JPY_PARENT_PID", "7")
    child = "import os; raise SystemExit(int(os.environ['JPY_PARENT_PID']))"
    assert launch.run_as_child([sys.executable, "-c", child]) == 44
    assert winapi.WaitForMultipleObjects.call_args[0][0] == [winapi.OpenProcess.return_value, 7]
