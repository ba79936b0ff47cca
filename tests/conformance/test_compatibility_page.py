import tomllib

import pytest
import torch

import borch
from support.oracle import assert_same_outcome
from support.outcome import outcome
from support.processes import ROOT, run_python

TOOL = ROOT / "tools/compatibility"
NOTES = tomllib.loads((TOOL / "notes.toml").read_text(encoding="utf-8"))
EXAMPLES = {each["topic"]: each["example"] for each in NOTES["differences"] if "example" in each}


def test_the_page_is_current():
    is_current = run_python(f"""
        import runpy
        tool = runpy.run_path({str(TOOL / "write.py")!r})
        print(tool["page"]() == tool["TARGET"].read_text(encoding="utf-8"))
    """)
    assert is_current == "True", "run: python tools/compatibility/write.py"


@pytest.mark.parametrize("topic", EXAMPLES)
def test_a_known_difference_still_differs(topic):
    got, want = (outcome(library, EXAMPLES[topic], 0) for library in (borch, torch))
    with pytest.raises(AssertionError):
        assert_same_outcome(got, want, raises="error" in want)
