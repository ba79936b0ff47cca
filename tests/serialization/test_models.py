"""Whole modules and half-finished training runs pass between the libraries."""

import io

import pytest
import torch

import borch
from support.processes import run_python

DIRECTIONS = pytest.mark.parametrize(
    ("first", "second"), [(torch, borch), (borch, torch)], ids=["from torch", "to torch"]
)
MODULES = {
    "nn.Sequential(nn.Conv1d(4, 4, 3, padding=1), nn.BatchNorm1d(4), nn.MaxPool1d(2), nn.Dropout())": "m(x)",
    "nn.Sequential(nn.Flatten(), nn.Linear(32, 3), nn.PReLU(), nn.LayerNorm(3), nn.GELU())": "m(x)",
    "nn.LSTM(8, 3, 2, bidirectional=True)": "m(x)[0]",
    "nn.LazyBatchNorm1d()": "m(x)",
    "nn.GRUCell(8, 3)": "m(x[0])",
    "nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, activation='gelu'), 2, enable_nested_tensor=False)": "m(x)",
    "nn.Transformer(8, 2, 1, 1, 16, batch_first=True)": "m(x, x)",
    "nn.ModuleDict({'e': nn.Embedding(9, 2), 'l': nn.ModuleList([nn.MSELoss()])})": "m['l'][0](m['e'](x.long()), m['e'].weight[x.long() + 1])",
}


def through_file(writer, reader, value, **options):
    buffer = io.BytesIO()
    writer.save(value, buffer)
    buffer.seek(0)
    return reader.load(buffer, **options)


@DIRECTIONS
@pytest.mark.parametrize("source", MODULES)
def test_whole_module(first, second, source):
    model = eval(source, {"nn": first.nn}).eval()
    loaded = through_file(first, second, model, weights_only=False)
    assert isinstance(loaded, second.nn.Module)
    assert repr(loaded) == repr(model)
    want, got = (
        eval(MODULES[source], {"m": m, "x": lib.linspace(0, 2, 64).view(2, 4, 8)})
        .flatten()
        .tolist()
        for lib, m in ((first, model), (second, loaded))
    )
    assert got == pytest.approx(want, abs=1e-5)


def start(lib, optimizer):
    lib.manual_seed(0)
    nn = lib.nn
    model = nn.Sequential(
        nn.Linear(4, 8, bias=False), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.2), nn.Linear(8, 2)
    )
    optimizer = eval(optimizer, {"optim": lib.optim, "p": model.parameters()})
    return {
        "model": model,
        "optimizer": optimizer,
        "schedule": lib.optim.lr_scheduler.StepLR(optimizer, 3, 0.5),
    }


def train(lib, run, steps):
    losses = []
    for _ in range(steps):
        x = lib.rand(16, 4)
        loss = lib.nn.functional.cross_entropy(run["model"](x), (x[:, 0] > 0.5).long())
        run["optimizer"].zero_grad()
        loss.backward()
        run["optimizer"].step()
        run["schedule"].step()
        losses.append(loss.item())
    return losses


@DIRECTIONS
@pytest.mark.parametrize(
    "optimizer", ["optim.SGD(p, 0.1, 0.9)", "optim.AdamW(p, 0.05)", "optim.RMSprop(p)"]
)
def test_resumed_training_follows_the_uninterrupted_run(first, second, optimizer):
    uninterrupted = train(torch, start(torch, optimizer), 12)
    run = start(first, optimizer)
    losses = train(first, run, 5)
    state = {name: part.state_dict() for name, part in run.items()} | {"rng": first.get_rng_state()}
    state, run = through_file(first, second, state), start(second, optimizer)
    for name, part in run.items():
        part.load_state_dict(state[name])
    second.set_rng_state(state["rng"])
    assert losses + train(second, run, 7) == pytest.approx(uninterrupted, rel=1e-4)


def test_plain_pickles_pass_both_ways_under_the_shim(tmp_path):
    write = "import pickle, torch; pickle.dump([torch.arange(3), torch.nn.Linear(1, 1)], open('x.pkl', 'wb'))"
    read = "import pickle; print(pickle.load(open('x.pkl', 'rb')))"
    for shim in (True, False):
        run_python(write, shim=shim, cwd=tmp_path)
        assert (
            run_python(read, shim=not shim, cwd=tmp_path)
            == "[tensor([0, 1, 2]), Linear(in_features=1, out_features=1, bias=True)]"
        )
