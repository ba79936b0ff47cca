"""Reads the learners' programs that the kernel's tests run.

Each starts with "=== name" and has cells separated by "---". "? text" must be in the last cell's
card. "+ text" must be in a line that the card's fix adds, and a program with no such line must be
offered no code. "! id" names a hint.
"""

from typing import NamedTuple

import pytest

from support.processes import ROOT

IMPORTS = """\
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader
"""
SIGNS = ("?", "+", "!")


class Mistake(NamedTuple):
    cells: list
    points: list
    added: list
    hints: list

    def check_card(self, outcome):
        for point in self.points:
            assert point in outcome.card_text
        changes = outcome.card.get("fix_changes", ())
        added = [each["text"] for each in changes if each["sign"] == "+"]
        assert ("fix_code" in outcome.card) == bool(self.added), outcome.card_text
        for text in self.added:
            assert any(text in line for line in added), outcome.card_text

    def corrected(self, card):
        """The cells that a learner runs to apply the card's fix."""
        is_earlier_cell = "The change belongs in" in card["fix"]
        return [card["fix_code"], *self.cells[-1:] * is_earlier_cell]


def read_mistakes(folder):
    mistakes = []
    for path in sorted((ROOT / "tests" / folder).glob("*.txt")):
        for entry in path.read_text(encoding="utf-8").split("=== ")[1:]:
            name, *lines = entry.strip().split("\n")
            source = "\n".join(line for line in lines if line[:2].rstrip() not in SIGNS)
            notes = ([line[2:] for line in lines if line[:2].rstrip() == sign] for sign in SIGNS)
            mistakes.append(pytest.param(Mistake(source.split("\n---\n"), *notes), id=name))
    return mistakes
