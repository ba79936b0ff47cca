"""Learners' errors, from mistakes/*.txt, run on the real kernel and on PyTorch."""

import re
import warnings

import pytest

from support.mistakes import IMPORTS, read_mistakes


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


@pytest.mark.parametrize("mistake", read_mistakes("kernel/mistakes"))
def test_a_mistake_is_explained_and_its_fix_runs(kernel, mistake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = torchs_error(mistake.cells)
    outcome = kernel.run(IMPORTS, *mistake.cells)
    assert outcome.status == "error"
    mistake.check_card(outcome)
    if mistake.added:
        fixed = kernel.run(*mistake.corrected(outcome.card))
        assert fixed.status == "ok", fixed.traceback

    assert outcome.error["ename"] == type(expected).__name__
    if not outcome.card["id"].startswith("name.not_"):  # Python words these, with its own types
        assert first_line(outcome.error["evalue"]) == first_line(str(expected))
