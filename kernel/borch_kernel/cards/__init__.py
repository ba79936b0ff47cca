"""Explanatory cells: one model, shown as JSON, HTML and plain text."""

from __future__ import annotations

from typing import Any

from IPython.display import publish_display_data

from borch_kernel.cards.html import as_html
from borch_kernel.cards.model import Card, Change, Excerpt, Matrix, Operand, Product, Table
from borch_kernel.cards.text import as_text

MIME_TYPE = "application/vnd.borch.explanation+json"


def bundle(card: Card) -> dict[str, Any]:
    return {MIME_TYPE: card.as_json(), "text/html": as_html(card), "text/plain": as_text(card)}


def publish(card: Card) -> None:
    """Show a card in the output of the running cell."""
    publish_display_data(bundle(card))
