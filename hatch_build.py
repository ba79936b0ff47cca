"""Builds the JupyterLab extension into the package. If that fails, the kernel is packed without it."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE = "labextension"
OUTPUT = "kernel/borch_kernel/labextension"
INSTALLED = "share/jupyter/labextensions/borch-labextension"


def _is_current(product: Path, sources: Iterable[Path]) -> bool:
    return product.exists() and all(
        each.stat().st_mtime <= product.stat().st_mtime for each in sources if each.is_file()
    )


def _build(source: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise FileNotFoundError("npm was not found")
    if not _is_current(source / "node_modules/.package-lock.json", [source / "package-lock.json"]):
        subprocess.run([npm, "ci"], cwd=source, check=True)
    subprocess.run([npm, "run", "build"], cwd=source, check=True)


# The base's type parameters differ between releases of hatchling.
class ExtensionHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source, output = Path(self.root, SOURCE), Path(self.root, OUTPUT)
        sources = [*source.glob("*.json"), *source.glob("src/**/*"), *source.glob("style/**/*")]
        if Path(self.root, "PKG-INFO").exists():
            sources = []  # an sdist carries its build, and unpacking may not keep files' times
        if not _is_current(output / "package.json", sources):
            try:
                _build(source)
            except (OSError, subprocess.CalledProcessError) as error:
                self.app.display_warning(
                    f"The JupyterLab extension was not built: {error}. "
                    "The kernel works without it; see `borch doctor`."
                )
                # An outdated or half-written extension is worse than none.
                shutil.rmtree(output, ignore_errors=True)
                return
        build_data["artifacts"].append(f"/{OUTPUT}")
        if self.target_name == "wheel":
            build_data["shared_data"][OUTPUT] = INSTALLED
