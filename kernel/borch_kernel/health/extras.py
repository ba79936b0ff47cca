"""The packages that only some uses need."""

from __future__ import annotations

import importlib.metadata
import re
from collections.abc import Iterator

from borch_kernel.health.finding import DISTRIBUTION, Finding, install_command, version_of

_PURPOSES = {
    "`borch lab`": ["jupyterlab"],
    "`borch lite`": ["jupyterlite-core", "jupyterlite-pyodide-kernel", "pip"],
    "torch.bfloat16": ["ml_dtypes"],
    "reading image files": ["pillow"],
    "torch.utils.tensorboard": ["tensorboardX"],
}


def _pins() -> dict[str, str]:
    """The packages of which our extras name one exact version."""
    required = importlib.metadata.requires(DISTRIBUTION) if version_of(DISTRIBUTION) else []
    matches = (re.match(r"([\w.-]+)==([\w.]+)", each) for each in required or [])
    return {match[1]: match[2] for match in matches if match}


def check_extras() -> Iterator[Finding]:
    pins = _pins()
    for purpose, packages in _PURPOSES.items():
        found = {name: version_of(name) for name in packages}
        wanted = [
            f"{name}=={pins[name]}" if name in pins else name
            for name, version in found.items()
            if version is None or version != pins.get(name, version)
        ]
        if wanted:
            text = f"{purpose} needs {', '.join(wanted)}"
            yield Finding("optional", text, f"Run: {install_command(*wanted)}")
        else:
            yield Finding("ok", f"{packages[0]} {found[packages[0]]}, for {purpose}")
