import numpy as np
import pytest
import torch

import borch
from support.oracle import cases, errors

NANS = "torch.tensor([[1, math.nan, -math.inf, 2], [math.nan, 0, math.nan, 3], [4, 2, 2, -0.0]])"

test_sort = cases(
    "leaf(3, 4).sort()",
    "leaf(3, 4).sort(0, True)",
    "leaf(2, 3, 4).permute(2, 0, 1).sort(dim=1, stable=True)",
    "leaf().sort(), data(0, 3).sort(), data(3, 0).sort()",
    "leaf(4, 2).msort(), data(5).argsort(descending=True)",
    f"{NANS}.sort(), {NANS}.sort(descending=True), {NANS}.half().sort()",
    "(data(30) > 0).sort(descending=True)",
    "torch.tensor([2**63 - 1, -(2**63), 0]).sort(descending=True)",
    "torch.sort(data(4), out=(torch.empty(0), torch.empty(0, dtype=torch.long)))",
    "repr(data(3).sort())",
    "x = data(3); x.sort().values.zero_(); x",
)

test_selection = cases(
    "leaf(3, 6).topk(2)",
    "leaf(6, 3).topk(4, 0, largest=False)",
    "leaf(3, 40).topk(9, sorted=False)",
    "leaf(4).topk(0), leaf().topk(1), data(0, 3).topk(2)",
    f"{NANS}.topk(3), {NANS}.topk(3, largest=False)",
    "leaf(3, 5).kthvalue(2), leaf(3, 5).kthvalue(3, 0, True)",
    "leaf(3, 4).median(), leaf(3, 4).median(0), leaf(3, 4).median(1, keepdim=True)",
    f"{NANS}.median(), {NANS}.median(1), {NANS}.nanmedian(), {NANS}.nanmedian(0)",
    "leaf(9).mul(0).median(), ints(3, 4, 20).median(1), data(0).median()",
    "ints(3, 4, 9).mode(), ints(3, 50, 2).mode(0, True), leaf(4).mode()",
    "ints(4, 3, 9).cummax(1), ints(4, 9, 3).cummin(0), leaf(6).cummax(0)",
    f"{NANS}.cummax(1), {NANS}.cummin(0)",
    f"leaf(4).fmax({NANS}), torch.fmin({NANS}, leaf(4)), (x := leaf(2)).fmax(x.detach())",
    "leaf(3, 4).aminmax(), leaf(3, 4).aminmax(dim=1, keepdim=True)",
)

test_a_tensor_may_name_the_dimension = cases(
    "data(2, 3).max(dim=torch.tensor(1)), data(2, 3).max(torch.tensor(1))"
)

test_ties = cases(
    "torch.ones(40).sort(), torch.ones(10).topk(3), torch.ones(200).topk(3)",
    "ints(5, 7, 90).sort(), ints(5, 7, 90).topk(20)",
    "ints(5, 90).sort(descending=True, stable=True)",
    "ints(10, 32768).argsort()[::500], ints(10, 32767).argsort()[::500]",
)


def tied_rows(rng):
    """Random rows, and the organ pipes on which a median of three falls back on a heap."""
    for length in [*range(1, 40), 64, 130, 257, 1000, 3000]:
        yield rng.integers(0, rng.integers(1, length + 1), (4, length))
        yield np.minimum(np.arange(length), np.arange(length)[::-1])[None]


@pytest.mark.parametrize("descending", [False, True])
def test_ties_fall_as_in_pytorch(descending):
    rng = np.random.default_rng(0)
    for rows in tied_rows(rng):
        length = rows.shape[1]
        ours, theirs = borch.tensor(rows), torch.tensor(rows)
        assert ours.argsort(1, descending).tolist() == theirs.argsort(1, descending).tolist()
        assert ours.mode().indices.tolist() == theirs.mode().indices.tolist()
        for k in {1, length, length // 2, length // 64, int(rng.integers(length))}:
            for ordered in (False, True):
                got, want = (x.topk(k, 1, descending, ordered).indices for x in (ours, theirs))
                assert got.tolist() == want.tolist(), (length, k, ordered)


test_searching = cases(
    "ints(2, 3, 4).nonzero(), ints(2, 3, 4).nonzero(as_tuple=True), torch.where(data(5) > 0)",
    "data().nonzero(), data().nonzero(as_tuple=True), torch.zeros(()).argwhere()",
    "ints(2, 3, 2).nonzero_static(size=8, fill_value=7), ints(2, 9).nonzero_static(size=1)",
    "torch.searchsorted(torch.arange(4), ints(6, 2, 9), side='right', out_int32=True)",
    "torch.searchsorted(data(2, 5).sort()[0], data(2, 3)), torch.searchsorted(torch.arange(4), 1.5)",
    "x = data(5); torch.searchsorted(x, data(3), sorter=x.argsort())",
    f"torch.bucketize({NANS}, torch.arange(3.0)), torch.bucketize({NANS}[0], torch.arange(9.0))",
    "torch.isin(ints(6, 2, 3), ints(6, 3)), torch.isin(2, ints(3, 4), invert=True)",
    "ints(4, 3, 3).unique(return_inverse=True, return_counts=True)",
    "ints(2, 2, 7).unique(dim=1, return_inverse=True, return_counts=True)",
    f"{NANS}.unique(return_counts=True), data(0).unique(), data().unique(return_inverse=True)",
    "ints(2, 9).unique_consecutive(True, True), ints(2, 9, 2).unique_consecutive(dim=0)",
    "leaf(3).unique()",
)

test_mistakes = errors(
    "x = data(4); torch.kthvalue(x, 1, out=(x, ints(1)))",
    "data(3).topk(4)",
    "data(3).topk(1.0)",
    "(data(3) > 0).topk(1)",
    "data(3).sort(1)",
    "data(3).sort(descending=1)",
    "data(3, dtype=torch.cfloat).sort()",
    "data(3).kthvalue(0)",
    "data(0).mode()",
    "data(2, 0).median(1)",
    "data(2).max(keepdim=True)",
    "data(2).max(dim=None)",
    "data(2, 2).max((0, 1))",
    "data(2, dtype=torch.cfloat).max(0)",
    "data(3).sort().shape",
    "torch.searchsorted(data(2, 2), data(3))",
    "torch.searchsorted(data(2), 1, sorter=ints(1, 2) + 2)",
    "torch.isin(data(2), [1])",
    "data(0, 2).unique(dim=1)",
    "leaf(3).unique().sum().backward()",
)

test_kthvalue_breaks_ties_as_torch_does = cases(
    *[f"ints(4, 20, {length}).kthvalue({length // 2})" for length in (2, 3, 5, 100)],
    "x = ints(3, 20, 9).float(); (x / x).kthvalue(8)",
)
