"""Overlapping windows must never be copied or listed all at once."""

import tracemalloc

import pytest

import borch
from borch.nn import functional as F


@pytest.mark.parametrize(
    ("shape", "slide"),
    [
        ((1, 2, 256, 256), lambda x: F.conv2d(x, borch.ones(2, 2, 11, 11, requires_grad=True))),
        ((1, 1, 100_000), lambda x: F.max_pool1d(x, 121, 1)),
        ((1, 1, 100_000), lambda x: F.avg_pool1d(x, 121, 1)),
    ],
    ids=["conv2d", "max_pool1d", "avg_pool1d"],
)
def test_scratch_memory_does_not_grow_with_the_window(shape, slide):
    input = borch.ones(shape, requires_grad=True)
    tracemalloc.start()
    try:
        slide(input).sum().backward()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 25 * input.nbytes  # each element is in 121 windows
