"""Learners' mistakes, run on the real kernel and on PyTorch.

In mistakes/*.txt each starts with "=== name" and has cells separated by "---". The last cell fails.
"? text" must be in its card. "+ text" must be in a line that the card's fix adds, and a mistake with
no such line must be offered no code.
"""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

import pytest

IMPORTS = """\
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader
"""


class Mistake(NamedTuple):
    cells: list
    points: list
    added: list


def read_mistakes():
    for path in sorted(Path(__file__).with_name("mistakes").glob("*.txt")):
        for entry in path.read_text().split("=== ")[1:]:
            name, *lines = entry.strip().split("\n")
            source = "\n".join(line for line in lines if line[:2] not in ("? ", "+ "))
            points, added = (
                [line[2:] for line in lines if line[:2] == sign] for sign in ("? ", "+ ")
            )
            yield pytest.param(Mistake(source.split("\n---\n"), points, added), id=name)


def torchs_error(cells):
    namespace = {}
    with warnings.catch_warnings(action="ignore"), pytest.raises(Exception) as raised:
        exec("\n".join([IMPORTS, *cells]), namespace)
    assert "lite" not in namespace["torch"].__version__
    return raised.value


def first_line(message):
    """Without addresses, colours, and what the allocator adds about its C++ source and errno."""
    noise = r"0x[0-9a-f]+|\x1b\[\d+m|\[enforce fail.*err == 0\. | Error code \d+ .*"
    return re.sub(noise, "", message.partition("\n")[0]).strip()


@pytest.mark.parametrize("mistake", read_mistakes())
def test_a_mistake_is_explained_and_its_fix_runs(kernel, mistake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = torchs_error(mistake.cells)
    outcome = kernel.run(IMPORTS, *mistake.cells)
    assert outcome.status == "error"
    for point in mistake.points:
        assert point in outcome.card_text

    added = [each["text"] for each in outcome.card.get("fix_changes", ()) if each["sign"] == "+"]
    assert ("fix_code" in outcome.card) == bool(mistake.added), outcome.card_text
    for text in mistake.added:
        assert any(text in line for line in added), outcome.card_text
    if mistake.added:
        is_earlier_cell = "The change belongs in" in outcome.card["fix"]
        fixed = kernel.run(outcome.card["fix_code"], *mistake.cells[-1:] * is_earlier_cell)
        assert fixed.status == "ok", fixed.traceback

    assert outcome.error["ename"] == type(expected).__name__
    if not outcome.card["id"].startswith("name.not_"):  # Python words these, with its own types
        assert first_line(outcome.error["evalue"]) == first_line(str(expected))
