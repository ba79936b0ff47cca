"""Graphs are freed by reference counting alone, however deep they are."""

import gc
import tracemalloc
import weakref

import pytest

import borch


@pytest.fixture(autouse=True)
def collector_off():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("runs_backward", [True, False])
def test_graph_100000_ops_deep_is_freed(runs_backward):
    x = borch.ones(1, dtype=borch.float64, requires_grad=True)
    y = x * 1
    first_node = weakref.ref(y.grad_fn)
    for _ in range(100_000):
        y = y * 1.00001
    if runs_backward:
        y.backward()
        assert x.grad.item() == pytest.approx(1.00001**100_000)
    del y
    assert first_node() is None


class Square(borch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        result = x * x
        ctx.save_for_backward(x, result)
        return result

    @staticmethod
    def backward(ctx, grad):
        return grad * 2 * ctx.saved_tensors[0]


def test_steps_leave_no_cycles_and_no_memory_behind():
    w = borch.randn(4, 4, requires_grad=True)

    def step():
        h = (borch.ones(2, 4) @ w.T).tanh() * 1
        h[0].mul_(2)
        h.retain_grad()
        h.register_hook(lambda grad: grad)
        (slope,) = borch.autograd.grad(Square.apply(h).sum(), w, create_graph=True)
        (slope.exp().mean() + h.max(1).values.sum()).backward()
        w.grad = None

    step()
    gc.collect()
    tracemalloc.start()
    for _ in range(500):  # until the free list of tuples in CPython is full
        step()
    before = tracemalloc.get_traced_memory()[0]
    for _ in range(200):
        step()
    growth = tracemalloc.get_traced_memory()[0] - before
    tracemalloc.stop()
    assert growth < 20_000
    assert gc.collect() == 0
