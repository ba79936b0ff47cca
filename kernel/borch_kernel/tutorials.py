"""The tutorial notebooks that ship with the kernel."""

from __future__ import annotations

import os
from pathlib import Path


def _source() -> Path:
    package = Path(__file__).parent
    in_wheel, in_checkout = package / "notebooks", package.parents[1] / "notebooks"
    return in_wheel if in_wheel.is_dir() else in_checkout


def tutorials() -> list[Path]:
    """The notebooks, in the order of the course."""
    return sorted(_source().glob("*.ipynb"))


def copy_tutorials(folder: Path) -> list[Path]:
    """Copy the notebooks and their data, except where a name is taken. Return the new files."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, and the tutorials need a folder")
    copied = []
    for source in sorted(_source().rglob("*")):
        relative = source.relative_to(_source())
        target = folder / relative
        is_hidden = any(part.startswith((".", "__")) for part in relative.parts)
        if source.is_dir() or is_hidden or os.path.lexists(target):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        file = target.open("xb")
        try:
            with file:
                file.write(source.read_bytes())
        except BaseException:
            target.unlink()  # half a file would pass for the user's work from then on
            raise
        copied.append(target)
    return copied
