"""The kernel's Python side in a browser. Its worker, in labextension/src/lite, calls `start`."""

from __future__ import annotations

from typing import Any

from borch_kernel.lite.runtime.host import Host


def start(host: Host) -> Any:
    """Set the shell up. Returns the function to call when Stop finds Python idle."""
    import pyodide_kernel

    from borch_kernel.lite.runtime.cells import CellRunner

    shell = pyodide_kernel.ipython_shell
    # IPython's own completer asks the live objects. Jedi would take seconds to read their source.
    shell.Completer.use_jedi = False
    shell.extension_manager.load_extension("borch_kernel")
    runner = CellRunner(shell, host)
    shell.kernel.run = runner.run
    return runner.interrupts.cancel_waiting_cell
