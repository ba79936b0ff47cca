"""borch.vision gives the answers that `record.py` took from torchvision."""

import importlib
import json
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import borch
from borch._core.absent import public_name, torch_names
from vision.running import answer, digest
from vision.snippets import GROUPS

ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text())
CASES = [(group, source) for group, sources in GROUPS.items() for source in sources]


@pytest.mark.parametrize(
    ("group", "source"), CASES, ids=[" ".join(s.split())[:90] for _, s in CASES]
)
def test_snippet(group, source):
    want_text, *want = ANSWERS[digest(source)]
    (text, *got), arrays = answer(borch, borch.vision, source)
    assert bool(re.match(r"\w+Error: ", text)) == (group == "mistakes"), text
    # An error may stop before torchvision's closing advice.
    assert text == want_text or (text.endswith(".") and want_text.startswith(text))
    # A byte that is computed in floats and cut down may land one level away.
    levels = 0.5 if "v2" in source and group == "augment" else 0.15
    tolerances = [levels if array.dtype == np.uint8 else 2e-5 for array in arrays]
    if group == "models":
        tolerances = [2e-4 * (1 + float(abs(array).max())) for array in arrays]
    assert got == [pytest.approx(w, rel=1e-5, abs=t) for w, t in zip(want, tolerances, strict=True)]


def test_every_name_works_or_is_refused():
    found = pkgutil.walk_packages(borch.vision.__path__, "borch.vision.")
    for module in ["borch.hub", "borch.vision", *(each.name for each in found if each.ispkg)]:
        for name in torch_names(public_name(module)):
            try:
                getattr(importlib.import_module(module), name)
            except AttributeError as error:
                assert isinstance(error, borch.BorchError), f"{module}.{name}"
