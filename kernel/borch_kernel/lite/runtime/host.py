"""What the worker offers to Python. The other side is labextension/src/lite/worker/start.ts."""

from __future__ import annotations

from typing import Protocol


class Host(Protocol):
    offline: bool
    memory_limit: int  # bytes
    packages_by_import: str  # JSON: the package that each top-level module would be loaded from

    def take_stop(self) -> bool:
        """Whether Stop has been pressed since it was last taken."""

    def defer_stop(self) -> None:
        """Put a press back, to be signalled again in a moment."""

    def end_cell(self) -> None:
        """Hand the files that changed to the page, and stop watching for Stop."""
