"""The JupyterLite classroom: the site's build and server, and in `runtime`, its Python side."""

from __future__ import annotations

# The folder of a site that holds Python, its packages and the kernel's worker.
RUNTIME_FOLDER = "borch"


class BuildError(OSError):
    """A build cannot go on. The message names the cause, and what to do about it."""


def report(text: str) -> None:
    print(text, flush=True)
