"""HTML that survives the sanitiser of an untrusted notebook, in a light or a dark theme.

Styles are inline, text takes the page's colour, and backgrounds are translucent.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

GREY = "rgba(128,128,128,0.14)"
MONO = "font-family:Menlo,Consolas,monospace;font-size:0.93em"
TABLE = "margin:0;border:none;border-collapse:collapse;table-layout:auto;color:inherit"
PLAIN_ROW = "background:transparent;border:none"


def label(value: object, limit: int = 80) -> str:
    """A user's label as one short line of characters that HTML and XML allow."""
    words = "" if value is None else str(value)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in words[: limit + 1])
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def text(words: str) -> str:
    # The element keeps MathJax from reading the text between two dollar signs as TeX.
    return escape(words).replace("$", "<span>$</span>")


def tag(name: str, style: str, content: str = "") -> str:
    return f'<{name} style="{style}">{content}</{name}>'


def flow(parts: Iterable[str], gap: int) -> str:
    """Blocks from left to right, wrapping like words."""
    style = f"display:inline-block;vertical-align:top;max-width:100%;margin:0 {gap}px 6px 0"
    return tag("div", "text-align:left", "".join(tag("div", style, part) for part in parts))


def figure(title: str, body: str, notes: Sequence[str] = ()) -> str:
    """`body`, which is HTML, with a line of text above it and small print below."""
    heading = tag("div", "font-weight:bold;margin-bottom:4px", text(title)) if title else ""
    small = "".join(tag("div", "font-size:0.85em;opacity:0.8", text(note)) for note in notes)
    return tag("div", "margin:4px 0", heading + tag("div", "overflow-x:auto", body) + small)


def folded(heading: str, body: str, *, is_open: bool) -> str:
    """`body` under a `heading` that a click opens and closes. Both are HTML."""
    summary = tag("summary", "cursor:pointer", heading)
    return f"<details{' open' * is_open}>{summary}{body}</details>"


def lines(*parts: str) -> str:
    """The plain-text counterpart of `figure`."""
    return "\n".join(filter(None, parts))


def text_table(rows: Sequence[Sequence[str]], left_columns: int = 0) -> str:
    """Aligned plain text. The first `left_columns` are flush left, and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < left_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
