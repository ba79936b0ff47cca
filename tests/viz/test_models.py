"""Autograd graphs and model summaries, on both libraries."""

import itertools

import pytest
import torch

import borch
from borch import viz
from support.pictures import Page

pytestmark = [
    pytest.mark.parametrize("lib", [borch, torch], ids=["borch", "torch"]),
    pytest.mark.filterwarnings("error"),
]


def test_a_graph_has_the_callers_names_shapes_and_gradients(lib):
    w = lib.tensor([1.0, 2.0], requires_grad=True)
    hidden = w * w
    loss = (hidden + w).sum()
    loss.backward()
    assert viz.graph(loss).text.splitlines() == [
        "#0 SumBackward0, loss = 8 <- #1",
        "#1 AddBackward0, (2,) <- #2, #3",
        "#2 MulBackward0, hidden (2,), [1, 4] <- #3",
        "#3 w (2,), [1, 2], grad [3, 5]",
    ]
    assert "Nothing was recorded" in viz.graph(loss.detach()).text


def test_a_graph_names_parameters_and_leaves_backward_to_the_user(lib):
    layer = lib.nn.Linear(3, 5)
    loss = layer(lib.ones(2, 3)).sum()
    assert "net.weight (5, 3)" in viz.graph(loss, {"net": layer}).text
    assert layer.weight.grad is None
    loss.backward()
    assert "layer.bias (5,), grad norm 4.47" in viz.graph(loss).text


def test_a_long_graph_is_cut_and_its_boxes_do_not_overlap(lib):
    w = x = lib.ones(3, requires_grad=True)
    for _ in range(500):
        x = x.tanh() * w + x.sin()
    picture = viz.graph(x)
    assert "Showing the 60 steps nearest" in picture.text
    boxes = [
        [float(each.get(key)) for key in ("x", "y", "width", "height")]
        for each in Page(picture).drawn("rect")
    ]
    assert len(boxes) == 60
    for (x, y, w, h), (x2, y2, w2, h2) in itertools.combinations(boxes, 2):
        assert x + w <= x2 or x2 + w2 <= x or y + h <= y2 or y2 + h2 <= y


def rows(picture):
    return [" ".join(line.split()) for line in picture.text.splitlines()]


def test_a_summary_follows_the_calls(lib):
    class Net(lib.nn.Module):
        def __init__(self):
            super().__init__()
            self.head = lib.nn.LazyLinear(2)
            self.act = lib.nn.ReLU()
            self.body = lib.nn.ModuleList([lib.nn.GRU(3, 4).requires_grad_(False)])

        def forward(self, x, scale):
            return self.act(self.head(self.act(self.body[0](x)[0]))) * scale

    model = Net()
    assert rows(viz.summary(model, lib.zeros(5, 3), scale=2)) == [
        "Layer Type Output Parameters",
        "(input) (5, 3)",
        "(model) Net (5, 2)",
        "body ModuleList",
        "0 GRU (5, 4), (1, 4) frozen 108",
        "act ReLU (5, 4) then (5, 2) (2 calls)",
        "head Linear (5, 2) 10",
        "118 parameters, of which 108 are frozen",
    ]
    assert rows(viz.summary(model, depth=1))[2:5] == [
        "head LazyLinear",
        "act ReLU",
        "body ModuleList frozen 108",
    ]


def test_a_summary_changes_nothing(lib):
    class Noisy(lib.nn.Module):
        def forward(self, x):
            self.last = x + lib.randn_like(x)
            return self.last

    nn = lib.nn
    model = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(3, 3), nn.BatchNorm1d(3), Noisy())
    model(lib.randn(4, 3)).sum().backward()
    model[1].eval()
    x = -lib.ones(1, 3)

    def state():
        tensors = [x, lib.get_rng_state(), model[3].last, model[1].weight.grad]
        values = [each.tolist() for each in (*tensors, *model.state_dict().values())]
        return values, [(each.training, len(each._forward_hooks)) for each in model.modules()]

    before = state()
    assert "3 Noisy (1, 3)" in rows(viz.summary(model, x))
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        viz.summary(model, lib.ones(1, 4))
    assert state() == before


def test_a_long_summary_is_cut(lib):
    model = lib.nn.Sequential(*[lib.nn.Linear(1, 1) for _ in range(300)])
    assert rows(viz.summary(model))[-2:] == [
        "600 parameters",
        "Showing the first 200 of 301 layers.",
    ]
