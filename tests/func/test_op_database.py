"""Every transform on one sample of each differentiable op. `sweep.py` runs more."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.processes import ROOT

REFUSED = (
    "as_strided_scatter",  # PyTorch's gradient is not the true one
    "chalf",  # no complex32
    "nn.functional.linear_cross_entropy.chunked",  # one derivative only, as in PyTorch
)


@pytest.mark.parametrize("names", ["^[^m-z]", "^[m-z]"])
def test_each_transform_matches_pytorch_or_refuses(names):
    command = [sys.executable, Path(__file__).with_name("sweep.py"), "--cap", "1", "--only", names]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    *lines, summary = done.stdout.splitlines()
    assert int(summary.split()[0]) > 200
    refused = {line.split()[2] for line in lines if line.startswith("refused")}
    assert all(name.startswith(REFUSED) for name in refused), refused
