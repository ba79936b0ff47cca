"""Whether JupyterLab will load the extension that belongs to this installation."""

from __future__ import annotations

import filecmp
import re
from pathlib import Path

from jupyter_core.paths import jupyter_path

from borch_kernel.health.finding import Finding, install_command, reinstall, version_of

NAME = "borch-labextension"
BUILT = Path(__file__).parents[1] / "labextension"
_OLDEST_JUPYTERLAB = (4, 2)


def _is_disabled() -> bool:
    try:
        from jupyterlab_server.config import get_page_config
    except ImportError:
        return False
    return NAME in get_page_config([]).get("disabledExtensions", [])


def check_extension() -> Finding:
    manifest = BUILT / "package.json"
    if not manifest.exists():
        return Finding(
            "optional",
            "the JupyterLab extension was not built; it is needed for Insert fix, the side panel "
            "and `borch lite`",
            "Building it takes Node.js 20.19 or newer, and npm with access to its registry. "
            f"{reinstall()} (-v shows npm's output)",
        )
    copies = (Path(each, NAME, "package.json") for each in jupyter_path("labextensions"))
    found = next(filter(Path.exists, copies), None)
    if found is None:
        return Finding("problem", "JupyterLab does not list the extension", reinstall())
    # A manifest names its build's entry file by hash.
    if not filecmp.cmp(found, manifest, shallow=False):
        text = f"the JupyterLab extension in {found.parent} is from another build"
        return Finding("problem", text, f"Delete that folder. {reinstall()}")
    lab = version_of("jupyterlab")
    if lab and tuple(map(int, re.findall(r"\d+", lab)[:2])) < _OLDEST_JUPYTERLAB:
        remedy = f"Run: {install_command('--upgrade', 'jupyterlab')}"
        return Finding("problem", f"JupyterLab {lab} is too old for the extension", remedy)
    if _is_disabled():
        remedy = f"Run: jupyter labextension enable {NAME}"
        return Finding("optional", "the JupyterLab extension is switched off", remedy)
    return Finding("ok", f"the JupyterLab extension is registered in {found.parent}")
