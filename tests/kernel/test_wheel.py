"""The wheel, installed in a new environment without torch, and started by this one's Jupyter."""

import os
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from support.processes import ROOT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_installed_wheel(tmp_path, monkeypatch, start_kernel):
    for name in ("PYTHONPATH", "JUPYTER_PATH"):
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    prefix = tmp_path / "new env"
    scripts = prefix / ("Scripts" if os.name == "nt" else "bin")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    (wheel,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "--python", prefix, "install", "--no-compile", wheel)
    assert not list(prefix.glob("**/site-packages/torch*"))

    report = run(scripts / "borch", "doctor")
    assert "the kernel starts in this environment" in report
    assert "optional jupyterlab is not installed" in report
    with pytest.raises(AssertionError, match="JupyterLab is not installed"):
        run(scripts / "borch", "lab")

    monkeypatch.setenv("JUPYTER_PATH", str(prefix / "share/jupyter"))
    (tutorial,) = prefix.glob("**/borch_kernel/notebooks/02-autograd.ipynb")
    notebook = NotebookClient(nbformat.read(tutorial, 4), timeout=300).execute()
    assert "root = 3.1623" in nbformat.writes(notebook)

    kernel = start_kernel()
    assert kernel.run("import sys; print(sys.prefix)").text == f"{prefix}\n"

    def interrupt_once_running(message):
        if message["msg_type"] == "stream":
            kernel.manager.interrupt_kernel()

    reply = kernel.client.execute_interactive(
        "print('running', flush=True)\nwhile True: pass",
        output_hook=interrupt_once_running,
        timeout=120,
    )
    assert reply["content"]["ename"] == "KeyboardInterrupt"
    process = kernel.manager.provisioner.process
    kernel.client.shutdown()
    assert process.wait(timeout=120) == 0
