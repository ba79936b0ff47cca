"""Runs the manual's examples, and follows its links.

A page's `python` blocks run in order, as cells on the kernel. A `text` block straight after one is
its output, in which `...` stands for anything; a block may raise only if that output shows the
error. `<!-- not run -->` before a block marks a fragment.
"""

import os
import re
from urllib.parse import unquote

import pytest

from borch_kernel.notebook_files import read_notebook
from borch_kernel.run.jobs import Job
from borch_kernel.run.notebooks import Settings, execute
from borch_kernel.run.outputs import headline
from support.notebooks import save
from support.processes import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
FENCED = re.compile(r"^( *)```.*?^\1```", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(
    r"(?<!<!-- not run -->\n)^```python\n(?P<code>.*?)^```\n(?:\n*```text\n(?P<shown>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)


def text_of(output):
    if output.output_type == "error":
        return headline(output) + "\n"
    return output.get("text") or output.data.get("text/plain", "") + "\n"


def matches(shown, printed):
    pieces = (r"\s+".join(map(re.escape, piece.split())) for piece in shown.split("..."))
    return re.fullmatch(".*".join(pieces), printed.strip(), re.DOTALL)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if EXAMPLE.search(text)])
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / ".ipython"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(ROOT / "kernel")]))
    examples = list(EXAMPLE.finditer(PAGES[page]))
    path = save(tmp_path / "page.ipynb", *(example["code"] for example in examples))
    notebook = read_notebook(path)
    assert execute(notebook, Job(path), Settings(300, allow_errors=True)) is None
    faults = []
    for example, cell in zip(examples, notebook.cells, strict=True):
        printed = "".join(map(text_of, cell.outputs))
        has_failed = any(output.output_type == "error" for output in cell.outputs)
        if not matches(example["shown"], printed) if example["shown"] else has_failed:
            line = PAGES[page].count("\n", 0, example.start()) + 1
            faults.append(f"{page}:{line} gives:\n{printed}")
    assert not faults, "\n".join(faults)


def anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", PAGES[page]))
    broken = []
    for link in re.findall(r'(?:\]\(|\bsrc=")(?!\w+:)([^)"\s]+)', prose):
        name, _, anchor = unquote(link).partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text("utf-8"))):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"({page}" not in PAGES["README.md"]] == ["README.md"]
