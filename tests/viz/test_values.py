"""Tensor views, images and plots show the right numbers in the right places."""

import re
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import borch
from borch import viz
from borch.viz import _progress
from support.pictures import Page


def test_a_tensor_view_has_statistics_values_and_the_gradient():
    x = borch.tensor([[1.0, 3.0], [borch.nan, borch.inf]], requires_grad=True)
    (2 * x).sum().backward()
    lines = viz.tensor(x, title="x").text.splitlines()
    assert lines[:2] == [
        "x (2, 2) float32 requires_grad",
        "min 1, max 3, mean 2, std 1.41, 1 NaN, 1 inf",
    ]
    assert lines[3:7] == ["0    1    3", "1  nan  inf", ".grad (2, 2) float32", lines[6]]
    assert lines[6] == "min 2, max 2, mean 2, std 0"


def test_a_tensor_too_large_for_memory_is_sampled():
    text = viz.tensor(borch.ones(1).expand(1000, 1000, 1000, 1000)).text
    assert "in a sample of" in text
    assert "Showing the first 6 of 1,000,000 slices." in text


def test_a_heat_map_colours_by_sign_and_strength():
    matrix = np.zeros((30, 30))
    matrix[0, :4] = -4, 2, 4, np.nan
    (pixels,) = Page(viz.heatmap(matrix)).bitmaps()
    assert pixels[0, :5, 3].tolist() == [255, 127, 255, 255, 0]
    assert pixels[0, :4, 0].tolist() == [38, 235, 235, 214]


@pytest.mark.parametrize(
    ("shape", "labels", "drawn"),
    [
        ((5, 6), None, [(5, 6)]),
        ((1, 5, 6), 7, [(5, 6)]),
        ((2, 5, 6), None, [(5, 6)] * 2),
        ((3, 5, 6), None, [(5, 6, 3)]),
        ((3, 5, 6), [1, 2, 3], [(5, 6)] * 3),
        ((5, 6, 3), None, [(5, 6, 3)]),
        ((8, 3, 3), None, [(3, 3)] * 8),
        ((2, 3, 5, 6), None, [(5, 6, 3)] * 2),
        ((2, 5, 6, 4), None, [(5, 6, 4)] * 2),
        ((100, 1, 5, 6), None, [(5, 6)] * 64),
    ],
)
def test_image_layouts(shape, labels, drawn):
    assert [each.shape for each in Page(viz.images(np.zeros(shape), labels)).bitmaps()] == drawn


def test_images_share_one_scale_and_keep_their_labels():
    page = Page(viz.images([borch.tensor([[-2.0, 0]]), borch.tensor([[2.0, 8]])], borch.arange(2)))
    assert [each.tolist() for each in page.bitmaps()] == [[[0, 51]], [[102, 255]]]
    assert [each["alt"] for each in page.images] == ["image 0: 0", "image 1: 1"]
    assert Page(viz.images([[0.2, 0.4]])).bitmaps()[0].tolist() == [[51, 102]]


def line_of(chart):
    (path,) = (each for each in Page(chart).drawn("path") if each.get("stroke-linejoin"))
    moves = re.findall(r"([ML])([\d.]+) ([\d.]+)", path.get("d"))
    return [(move, float(x), float(y)) for move, x, y in moves]


@pytest.mark.parametrize(("y", "log"), [([100, 300], False), ([0.01, 100], True), ([1, 5], True)])
def test_points_sit_at_their_ticks(y, log):
    chart = viz.plot([30, 40], y, log=log)
    ticks = {each.text: each for each in Page(chart).drawn("text")}
    for (_, across, up), x, value in zip(line_of(chart), ["30", "40"], y, strict=True):
        assert across == pytest.approx(float(ticks[x].get("x")), abs=0.1)
        assert up == pytest.approx(float(ticks[str(value)].get("y")) - 4, abs=0.1)


def test_a_long_line_keeps_its_spike_and_its_gap():
    y = np.zeros(100_001)
    y[12_345], y[54_321] = 1, np.nan
    chart = viz.plot(y)
    points = line_of(chart)
    assert len(points) < 1700
    assert len({up for _, _, up in points}) == 2
    assert [move for move, _, _ in points].count("M") == 2
    assert "Not drawn: 1 point (NaN or inf)." in chart.text


def test_charts_add_and_groups_split():
    losses = [borch.tensor(2.0, requires_grad=True) * each for each in (1, 2)]
    chart = viz.scatter([1, 2, 3], [4, 5, 6], ["a", "b", "a"]) + viz.plot(losses, title="Both")
    assert chart.text.splitlines() == [
        "Both",
        "a: 2 points, x 1 to 3, y 4 to 6",
        "b: 1 point, x 2 to 2, y 5 to 5",
        "line: 2 points, x 0 to 1, y 2 to 4, ends at 4",
    ]


def test_progress_spreads_batches_over_an_epoch_and_ends_at_a_break(capsys):
    epochs = viz.progress(range(5), xlabel="epoch")
    for epoch in epochs:
        if epoch == 2:
            break
        for batch in range(4):
            loss = borch.tensor(float(batch), requires_grad=True) * 2
            epochs.record(loss=loss)
        epochs.record(accuracy=epoch)
    assert capsys.readouterr().out == "epoch 2/5, loss 6, accuracy 1\n"
    assert epochs.history == {"loss": [0, 2, 4, 6] * 2, "accuracy": [0, 1]}
    alt = Page(epochs.picture()).images[0]["alt"]
    assert "loss: 8 points, x 0.25 to 2" in alt
    assert "accuracy: 2 points, x 1 to 2" in alt
    reference = weakref.ref(loss)
    del loss
    assert reference() is None


def test_progress_redraws_in_place_now_and_then_and_after_an_error(monkeypatch):
    shown, clock = [], [0.0]

    def display(picture, display_id):
        shown.append(picture.text)
        return SimpleNamespace(update=lambda picture: shown.append(picture.text))

    monkeypatch.setattr(_progress, "notebook_display", lambda: display)
    monkeypatch.setattr(_progress, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    with pytest.raises(ZeroDivisionError):
        for step in viz.progress(range(10)):
            clock[0] += 0.125
            1 / (7 - step)
    assert shown == ["step 0/10", "step 3/10", "step 6/10", "step 7/10"]


def test_values_and_labels_come_in_many_containers():
    line = viz.plot([1, 2], [3, 4]).html
    scores = {1: 3, 2: 4}
    assert viz.plot(scores.keys(), scores.values(), title=None).html == line
    assert viz.plot(borch.tensor([[1], [2]]), borch.tensor([[3, 4]])).html == line
    classes = list(borch.tensor([5.0, 6.0], requires_grad=True))
    assert viz.scatter([1, 2], [3, 4], classes).text.startswith("5: 1 point")
    for labels in (iter([5, 6]), classes, borch.tensor([[5], [6]])):
        assert viz.images(np.zeros((2, 8, 8)), labels).text.endswith(": 5, 6")
