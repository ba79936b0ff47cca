"""What every drawing function returns, and how it reaches a notebook."""

from __future__ import annotations

import sys
from typing import Any

from borch.viz._html import flow


class Picture:
    """A drawing as HTML and as plain text. A notebook shows it when it is a cell's last value."""

    def __init__(self, html: str, text: str) -> None:
        self.html, self.text = html, text

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html

    def show(self) -> None:
        """Show the picture now, as from inside a loop. A script prints the plain text."""
        if (display := notebook_display()) is None:
            print(self.text)
        else:
            display(self)


def notebook_display() -> Any:
    """IPython's `display` if a kernel is running this code, or else None."""
    ipython = sys.modules.get("IPython")
    if not hasattr(ipython and ipython.get_ipython(), "kernel"):
        return None
    from IPython.display import display

    return display


def row(*pictures: Picture) -> Picture:
    """Put pictures side by side. They wrap when the page is too narrow."""
    for each in pictures:
        if not isinstance(each, Picture):
            raise TypeError(f"row takes pictures, such as viz.tensor(x), not {type(each).__name__}")
    return Picture(
        flow([each.html for each in pictures], gap=24), "\n\n".join(each.text for each in pictures)
    )
