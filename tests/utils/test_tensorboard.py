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


class Skip(borch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = borch.nn.Embedding(5, 3)
        self.body = borch.nn.Sequential(borch.nn.Linear(3, 3), borch.nn.ReLU(inplace=True))

    def forward(self, tokens):
        x = self.embed(tokens)
        return self.body[1](x + self.body(x * 2))


def test_the_graph_shows_which_layer_feeds_which(tmp_path):
    model = Skip()
    with borch.utils.tensorboard.SummaryWriter(tmp_path) as writer:
        writer.add_graph(model, borch.tensor([1, 2]))
    nodes = EventAccumulator(str(tmp_path)).Reload().Graph().node
    assert [(node.name, node.op, list(node.input)) for node in nodes] == [
        ("input", "IO Node", []),
        ("Skip/embed", "Embedding", ["input"]),
        ("Skip/body/0", "Linear", ["Skip/embed"]),
        ("Skip/body/1", "ReLU", ["Skip/body/0"]),
        ("Skip/body/1[4]", "ReLU", ["Skip/body/1", "Skip/embed"]),
        ("output", "IO Node", ["Skip/body/1[4]"]),
    ]
    assert [dim.size for dim in nodes[1].attr["_output_shapes"].list.shape[0].dim] == [2, 3]
    assert model.body.training and not model._forward_hooks


def test_the_missing_package_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(borch.BorchError, match="pip install tensorboardX"):
        borch.utils.tensorboard.SummaryWriter(tmp_path)
