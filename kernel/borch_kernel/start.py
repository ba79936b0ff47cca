"""The `borch-kernel` command, which Jupyter runs: ipykernel with our extension loaded."""

from __future__ import annotations

import os
import sys

from ipykernel.kernelapp import IPKernelApp


def main() -> None:
    # Python puts a script's folder first, where it would shadow the notebook's own modules.
    if os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(sys.argv[0])):
        del sys.path[0]
    app = IPKernelApp.instance()
    app.initialize()
    assert app.shell is not None
    # IPython only logs the failure of a configured extension. Without ours, `import torch` could
    # silently give something else, so a failure here ends the kernel.
    app.shell.extension_manager.load_extension("borch_kernel")
    app.start()
