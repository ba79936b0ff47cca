"""What holds for every kind of picture."""

import re

import numpy as np
import pytest
import torch

import borch
from borch import viz
from support.pictures import Page
from support.processes import run_python

pytestmark = pytest.mark.filterwarnings("error")


def recorded(values, label):
    steps = viz.progress(values.flatten()[:50], title=label, xlabel=label)
    for value in steps:
        steps.record(**{label: value})
    return steps.picture()


DRAWERS = {
    "tensor": lambda m, label: viz.tensor(m, title=label),
    "heatmap": lambda m, label: viz.heatmap(m, rows=[label] * len(m), title=label),
    "images": lambda m, label: viz.images(m, [label], title=label),
    "plot": lambda m, label: viz.plot({label: m.flatten()}, title=label, xlabel=label),
    "log_plot": lambda m, label: viz.plot(m, log=True, title=label, ylabel=label),
    "scatter": lambda m, label: viz.scatter(m.flatten(), m.flatten(), label=label),
    "progress": recorded,
}
every_drawer = pytest.mark.parametrize("draw", DRAWERS.values(), ids=DRAWERS)
LABEL = '<script>"&$x$\0\ud800'


@every_drawer
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int64", "uint8", "bool"])
def test_both_libraries_draw_alike(draw, dtype):
    values = [[0, 1, 2], [3, 4, 50]]
    ours, theirs = (lib.tensor(values, dtype=getattr(lib, dtype)) for lib in (borch, torch))
    assert draw(ours, "a").html == draw(theirs, "a").html
    if dtype != "bfloat16":
        assert draw(ours, "a").html == draw(theirs.numpy(), "a").html


@every_drawer
@pytest.mark.parametrize(
    "values",
    [
        np.zeros((0, 3)),
        np.zeros((3, 0)),
        np.zeros((1, 1)),
        np.full((30, 30), np.nan),
        np.full((2, 2), 7.0),
        np.full((2, 2), 1.7e308),
        np.full((2, 2), 5e-324),
        np.array([[np.inf, -np.inf], [np.nan, 1]]),
        np.array([[-1.7e308, 1.7e308]]),
        np.array([[5e-324, 1e-320, 1.7e308]]),
        np.array([[1e9, 1e9 + 1e-7]]),
        np.array([[-(2**63), 2**63 - 1]]),
    ],
)
def test_awkward_values_give_finite_coordinates(draw, values):
    page = Page(draw(values, "a"))
    for drawing in page.drawings:
        for element in drawing.iter():
            attributes = [value for key, value in element.attrib.items() if key != "href"]
            assert not re.search(r"nan|inf", " ".join(attributes))
    assert "a" in page.text


@every_drawer
def test_a_huge_input_gives_a_small_output(draw):
    picture = draw(np.random.default_rng(0).random((1000, 1000)), "a")
    assert len(picture.html) < 1_000_000
    assert len(picture.text) < 3000


def check_safe(picture):
    page = Page(picture)
    kept = {"div", "span", "b", "img", "table", "tr", "th", "td", "details", "summary", "progress"}
    assert {tag for tag, _ in page.elements} <= kept
    assert not page.drawn("script")
    assert all("alt" in image for image in page.images)
    assert '<script>"&$x$\\x00\\ud800' in page.text + "".join(i["alt"] for i in page.images)
    assert picture.text.encode()


@every_drawer
def test_labels_stay_text_in_markup_that_the_sanitiser_keeps(draw):
    check_safe(draw(np.eye(3), LABEL))


def test_names_in_graphs_and_models_stay_text():
    weight = borch.ones(2, requires_grad=True)
    check_safe(viz.graph(weight.sum(), {LABEL: weight}))
    check_safe(viz.summary(borch.nn.ModuleDict({LABEL: borch.nn.ReLU()})))


def test_a_script_needs_neither_torch_nor_ipython():
    printed = run_python("""
        import sys
        from borch import viz
        viz.plot([1, 2]).show()
        steps = viz.progress(range(3))
        for step in steps:
            steps.record(loss=step)
        print({"torch", "IPython"} & set(sys.modules))
    """)
    assert printed == "line: 2 points, x 0 to 1, y 1 to 2, ends at 2\nstep 3/3, loss 2\nset()"


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        ("viz.tensor('abc')", TypeError, "must hold numbers, but it has 'abc'"),
        ("viz.plot([1, None])", TypeError, "must hold numbers, but it has None"),
        ("viz.plot([[1], [2, 3]])", ValueError, "must have one shape"),
        ("viz.plot([1, 2], [1, 2, 3])", ValueError, "have 2 and 3 values"),
        ("viz.plot(np.zeros((2, 2, 2)))", ValueError, "one or two dims"),
        ("viz.plot([1j])", TypeError, "complex"),
        ("viz.plot(np.broadcast_to(0, 10**9))", ValueError, "Slice it"),
        ("viz.scatter([1], [1], [1, 2])", ValueError, "groups must have 1 items"),
        ("viz.scatter(range(30), range(30), range(30))", ValueError, "may have 20 classes"),
        ("viz.images(np.zeros((2, 8, 5, 5)))", ValueError, "1, 3 or 4 channels"),
        ("viz.images(np.zeros((2, 5, 5)), [1])", ValueError, "labels must have 2 items"),
        ("viz.images(np.eye(2), size=0)", ValueError, "size must be"),
        ("viz.heatmap(np.zeros((2, 2, 2)))", ValueError, "takes a matrix"),
        ("viz.graph(borch.nn.ReLU())", TypeError, "graph takes a tensor"),
        ("viz.summary(borch.ones(1))", TypeError, "takes an nn.Module"),
        ("viz.summary(borch.nn.ReLU(), (1, 3))", TypeError, r"torch.zeros\(1, 3\)"),
        ("viz.progress(10)", TypeError, "range"),
        ("viz.progress([1]).record(loss=[1, 2])", ValueError, "loss must be one real number"),
        ("viz.row(1)", TypeError, "row takes pictures"),
    ],
)
def test_bad_input_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        eval(call)
