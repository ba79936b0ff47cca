import re

import nbformat
import pytest
from nbclient import NotebookClient

from borch_kernel import KERNEL_NAME
from borch_kernel.cards import MIME_TYPE
from borch_kernel.tutorials import tutorials


def executed(name):
    """Run a tutorial on the kernel that it names. Return its text, and the ids of its cards."""
    (path,) = (each for each in tutorials() if each.stem == name)
    notebook = NotebookClient(nbformat.read(path, 4), timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    texts = [o.get("text") or o.get("data", {}).get("text/plain", "") + "\n" for o in outputs]
    cards = [o.data[MIME_TYPE]["id"] for o in outputs if MIME_TYPE in o.get("data", {})]
    return "".join(texts), cards


@pytest.mark.parametrize("path", tutorials(), ids=lambda path: path.stem)
def test_a_tutorial_is_saved_clean_with_our_kernel_and_working_links(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == KERNEL_NAME
    for cell in notebook.cells:
        assert not cell.get("outputs")
        assert cell.get("execution_count") is None
        for link in re.findall(r"\]\((.*?\.ipynb)\)", cell.source):
            assert (path.parent / link).exists()


def test_tensors():
    text, cards = executed("01-tensors")
    assert cards == ["broadcast"]
    assert "tensor([0.4963, 0.7682, 0.0885])" in text
    assert "tensor([15.,  4., 26.])" in text
    assert "[-5.,  2.,  6., -3.]])" in text
    assert "tensor([16.7500,  5.2500, 28.0000])" in text
    assert "(tensor([100,   1,   2,   3,   4,   5]), tensor([0, 1, 2, 3, 4, 5]))" in text


def test_autograd():
    text, cards = executed("02-autograd")
    assert cards == ["autograd.not_scalar"]
    assert "tensor(16.)\n16.0\n" in text
    assert "tensor([-2.,  0.,  2.])\ntensor(3.)\ntensor(6.)\ntensor(9.)" in text
    assert "step 40: root = 3.1623\n(16.0, 12.0)" in text


def test_training_loop():
    text, cards = executed("03-training-loop")
    assert cards == []
    before, after = map(float, re.findall(r"training: ([\d.]+)%", text))
    assert before < 70 < 95 < after
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)", text)]
    assert losses[-1] < 0.1 < 0.5 < losses[0]
    picture = re.findall(r"^[.#]{41}$", text, re.MULTILINE)
    assert (picture[0], picture[8][8:33], picture[8][:2]) == ("." * 41, "#" * 25, "..")
