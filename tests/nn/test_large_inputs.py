"""Kernels that take another route once their arrays are large."""

import numpy as np
import pytest
import torch

import borch
from support.oracle import cases

SPECIALS = [float("nan"), float("inf"), -float("inf"), 1e30, -1e30, 7.9999, 8.001, -8.001, -0.0]

test_relu = cases(
    "x = data(9000); x[:4] = torch.tensor([math.nan, math.inf, -math.inf, -0.0]); x.relu()",
    "ints(9, 9000).sub(4).relu()",
)
test_embedding_gradient = cases(
    *[f"F.embedding(ints(7, 700), leaf(7, {width})).square().sum(0)" for width in (50, 51)],
    order=1,
    slack=5,
)
test_lstm_gradient = cases("nn.LSTM(1, 50)(leaf(9, 41, 1))[0].sum(2)", order=1, slack=5)


def gelu_and_slope(library, values):
    x = library.tensor(values, requires_grad=True)
    y = library.nn.functional.gelu(x)
    y.backward(library.full_like(x, 2))
    return y.detach().numpy(), x.grad.numpy()


def test_gelu_from_its_table():
    values = np.linspace(-9, 9, 100_000, dtype=np.float32).reshape(250, 400).T
    found, exact = gelu_and_slope(borch, values), gelu_and_slope(torch, values.astype(np.float64))
    assert (abs(found[0] - exact[0]) <= 2e-7 * abs(values)).all()
    np.testing.assert_allclose(found[1], exact[1], rtol=0, atol=6e-7)
    assert not found[0][values < -5.6].any()  # as in PyTorch, where a trace would change the print


def test_gelu_beyond_its_table():
    values = np.array(SPECIALS, np.float32)
    tiled, alone = gelu_and_slope(borch, np.tile(values, 1000)), gelu_and_slope(borch, values)
    for many, few in zip(tiled, alone, strict=True):
        np.testing.assert_allclose(many, np.tile(few, 1000), rtol=2e-7, atol=1e-12)


@pytest.mark.parametrize("name", ["SGD", "Adam"])
@pytest.mark.parametrize("by_columns", [False, True])
def test_optimizers_update_every_chunk(name, by_columns):
    start, grad = np.random.default_rng(0).standard_normal((2, 301, 333), np.float32)

    def trained(library):
        weight = library.tensor(start.T.copy()).T if by_columns else library.tensor(start)
        weight.requires_grad_().grad = library.tensor(grad)
        optimizer = getattr(library.optim, name)([weight], lr=0.1)
        for _ in range(3):
            optimizer.step()
        return weight.detach().numpy()

    np.testing.assert_allclose(trained(borch), trained(torch), rtol=0, atol=1e-6)
