import importlib
import sys

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import borch


def logged(library, folder):
    tensorboard = importlib.import_module(f"{library.__name__}.utils.tensorboard")
    library.manual_seed(0)
    with tensorboard.SummaryWriter(log_dir=folder) as writer:
        for step in range(2):
            writer.add_scalar("training loss/<b>", library.rand(()), global_step=step)
        writer.add_histogram("weights", library.rand(20, requires_grad=True), 1)
        writer.add_image("digit", library.rand(1, 4, 5), 2)
        writer.add_scalars("both", {"a": library.rand(()), "b": 1}, 0)
        writer.add_text("note", "hello", 3)
    events = EventAccumulator(str(folder)).Reload()
    return (
        events.Tags(),
        [(each.step, each.value) for each in events.Scalars("training loss/<b>")],
        [each.histogram_value.bucket for each in events.Histograms("weights")],
        [(each.step, each.width, each.height) for each in events.Images("digit")],
        sorted(path.name for path in folder.iterdir() if path.is_dir()),
    )


def test_tensorboard_reads_the_same_events(tmp_path):
    assert logged(borch, tmp_path / "ours") == logged(torch, tmp_path / "theirs")


def test_a_graph_is_refused(tmp_path):
    writer = borch.utils.tensorboard.SummaryWriter(tmp_path)
    with writer, pytest.raises(borch.BorchError, match="add_graph"):
        writer.add_graph(None)


def test_the_missing_package_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(borch.BorchError, match="pip install tensorboardX"):
        borch.utils.tensorboard.SummaryWriter(tmp_path)
