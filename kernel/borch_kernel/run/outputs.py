"""A cell's outputs as plain text."""

from __future__ import annotations

import re
from typing import Any

_CARD = "application/vnd.borch.explanation+json"
_ESCAPES = re.compile(r"\x1b(?:\[[\d;?]*[A-Za-z]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\n])", re.MULTILINE)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """What a terminal would end up showing, without colours. It is safe in a log and in XML."""
    return _CONTROLS.sub("", _OVERWRITTEN.sub("", _ESCAPES.sub("", text)))


def last_lines(text: str, count: int = 20) -> str:
    return "\n".join(plain(text[-20_000:]).strip("\n").splitlines()[-count:])


def card_kind(output: Any) -> str | None:
    """The kind of a card, such as "hint", and None for any other output."""
    card = output.get("data", {}).get(_CARD)
    return card.get("kind") if isinstance(card, dict) else None


def headline(error: Any) -> str:
    first_line = error["evalue"].strip().partition("\n")[0]
    return plain(f"{error['ename']}: {first_line}".removesuffix(": "))


def explanation(cell: Any) -> str:
    """Why a cell failed: its card if it has one, and otherwise its traceback."""
    cards = [each for each in cell.outputs if card_kind(each) in ("error", "unsupported")]
    if cards:
        return plain(cards[-1].data["text/plain"])
    lines = [line for each in cell.outputs for line in each.get("traceback", ())]
    printed = "".join(each.text for each in cell.outputs if each.get("name") == "stderr")
    return plain("\n".join(lines)).lstrip("-\n") or last_lines(printed)
