"""A card as plain text, for consoles and logs."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Iterator

from borch_kernel.cards.model import HEADINGS, Card, Excerpt, Product, Table

_WIDTH = 96


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def _paragraph(heading: str, text: str) -> str:
    return textwrap.fill(
        f"{heading}: {text}",
        _WIDTH,
        subsequent_indent=" " * (len(heading) + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _excerpt(excerpt: Excerpt) -> Iterator[str]:
    lines = (excerpt.before + excerpt.marked + excerpt.after).split("\n")
    marks = (" " * _columns(excerpt.before) + excerpt.marked).split("\n")
    gutter = len(str(excerpt.line + len(lines) - 1))
    yield f"  {excerpt.where}, line {excerpt.line}"
    for offset, (line, mark) in enumerate(zip(lines, marks, strict=True)):
        indent = len(mark) - len(mark.lstrip())
        label = excerpt.label if offset == len(lines) - 1 else ""
        yield f"  {excerpt.line + offset:>{gutter}} | {line}"
        yield f"  {'':>{gutter}} | {' ' * indent}{'^' * _columns(mark.strip())} {label}".rstrip()


def _table(table: Table) -> Iterator[str]:
    rows = [
        [f">{cell}<" if (r, c) in table.marked else f" {cell} " for c, cell in enumerate(row)]
        for r, row in enumerate(table.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield f"  {table.caption}"
    for row in rows:
        yield ("   " + " ".join(map(str.ljust, row, widths))).rstrip()


def _product(product: Product) -> Iterator[str]:
    left, right = product.left, product.right
    yield f"    {left.name} [{left.rows} x >{left.columns}<]  @  {right.name} [>{right.rows}< x {right.columns}]"


def as_text(card: Card) -> str:
    blocks = [_paragraph(HEADINGS[card.kind], card.title)]
    blocks += ["\n".join(_excerpt(each)) for each in card.excerpts]
    for figure in card.tables_and_figures():
        blocks.append("\n".join(_table(figure) if isinstance(figure, Table) else _product(figure)))
    blocks += [_paragraph("Why", card.why), _paragraph("Fix", card.fix)]
    if card.fix_changes:
        blocks.append("\n".join(f"  {each.sign} {each.text}" for each in card.fix_changes))
    return "\n\n".join(blocks)
