"""The result of a check, and the commands that remedies quote."""

from __future__ import annotations

import importlib.metadata
import json
import os
import shlex
import subprocess
import sys
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

DISTRIBUTION = "borch-kernel"


class Finding(NamedTuple):
    status: Literal["ok", "optional", "problem"]
    text: str
    remedy: str = ""


def version_of(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _record(name: str) -> str:
    """A file that the installer left beside our metadata."""
    if version_of(DISTRIBUTION) is None:
        return ""
    return importlib.metadata.distribution(DISTRIBUTION).read_text(name) or ""


def install_command(*arguments: str) -> str:
    """A command that installs into this environment, whichever one the user's shell has active."""
    if _record("INSTALLER").strip() == "uv":  # its environments have no pip
        words = ["uv", "pip", "install", "--python", sys.executable, *arguments]
    else:
        words = [sys.executable, "-m", "pip", "install", *arguments]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def reinstall() -> str:
    """The advice to install borch again, from where it came and in the same manner."""
    from urllib.request import url2pathname  # slow to import

    afresh = ("--force-reinstall", "--no-deps", "--no-cache-dir")
    origin = json.loads(_record("direct_url.json") or "{}")
    if not (url := origin.get("url")):
        return f"In the project's folder, run: {install_command(*afresh, '.')}"
    if repository := origin.get("vcs_info"):
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    elif url.startswith("file:"):
        url = url2pathname(urlsplit(url).path)
    editable = ["-e"] if origin.get("dir_info", {}).get("editable") else []
    return f"Run: {install_command(*afresh, *editable, url)}"
