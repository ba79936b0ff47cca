"""Package metadata for what the shim provides. Apart, because importlib.metadata loads slowly."""

from __future__ import annotations

import importlib.metadata
from pathlib import Path
from typing import Any


class ProvidedDistribution(importlib.metadata.Distribution):
    def __init__(self, name: str, version: str) -> None:
        self._files = {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: Provided by borch\n",
            "top_level.txt": f"{name}\n",
        }

    def read_text(self, filename: str) -> str | None:
        return self._files.get(filename)

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parent / path
