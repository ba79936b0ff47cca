import pytest

import borch
from support.oracle import cases, errors

HOLES = "leaf(3, 4).masked_fill(data(3, 4) > 0.5, math.nan)"
ZEROS = "(x := leaf(3, 5)) - x.detach() * torch.ones(3, 5).tril(-1).roll(1, 1)"

test_spread = cases(
    "leaf(3, 4).var(), leaf(3, 4).std(), leaf(3, 4).var(False), torch.std(leaf(5), unbiased=False)",
    "leaf(3, 4).var(1, False, True), leaf(2, 3, 4).std((0, 2), keepdim=True, correction=0.5)",
    "leaf(3, 4).std(axis=0, keepdims=True), leaf(3).var(keepdim=True)",
    "torch.var_mean(leaf(3, 4), 0), torch.std_mean(leaf(3, 4), unbiased=False)",
    "leaf(3, 4, dtype=torch.cfloat).std(1)",
    "torch.full((1000, 2), 0.1).std(0) == 0, torch.full((2, 7), 0.1, dtype=torch.double).var(1) == 0",
    "(data(100) + 1e4).var(), data(1).std(), data(0).var(), data(2, 0).var(1, correction=-1)",
    "leaf(3, 5).cov(), leaf(5).cov(correction=0), leaf(3, 5).corrcoef()",
    "leaf(2, 5).cov(fweights=ints(3, 5) + 1, aweights=leaf(5).abs())",
    "leaf(3, 5).quantile(0.3), leaf(3, 5).quantile(leaf(2).sigmoid(), 1, keepdim=True)",
    *[
        f"leaf(11, 2).quantile(torch.linspace(0, 1, 21), 0, interpolation={how!r})"
        for how in ("lower", "higher", "midpoint", "nearest")
    ],
    f"{HOLES}.detach().quantile(0.5, 1), {HOLES}.nanquantile(0.4, 1)",
)

test_running = cases(
    "leaf(3, 4).cumsum(1), leaf(3, 4).t().cumsum(0), leaf().cumsum(0), (data(4) > 0).cumsum(0)",
    "ints(5, 4).int().cumsum_(0), (leaf(4) * 1).cumprod_(0), ints(5, 3).cumsum(0, dtype=torch.float)",
    "leaf(2, 7).cumprod(1), leaf(3, dtype=torch.cfloat).cumprod(0)",
    f"({ZEROS}).cumprod(1)",
    f"({ZEROS}).prod(1)",
    "leaf(2, 3).prod(), leaf(2, 3).prod(0, True), leaf().prod(), leaf(0).prod(), ints(4, 3).int().prod()",
    "leaf(2, 7).logcumsumexp(1), (data(5) * 1000).logcumsumexp(0)",
    "leaf(2, 3, 4).logsumexp((0, 2)), leaf(2, 3).logsumexp(1, True), ints(4, 3).logsumexp(0)",
    "torch.tensor([[1000, 1000], [-math.inf, -math.inf], [math.inf, 0]]).logsumexp(1)",
    f"{HOLES}.nansum(), {HOLES}.nanmean(1, True), ints(2, 3, 4).count_nonzero(0)",
)

test_long_running_sums_have_the_same_bits = cases(
    "data(5000).cumsum(0)[::250]",
    "(1 - torch.linspace(1e-4, 0.02, 1000)).cumprod(0)[::50]",
    slack=0,
)

test_differences = cases(
    "leaf(2, 5).diff(), leaf(5, 2).diff(2, 0, leaf(1, 2), leaf(2, 2)), (data(5) > 0).diff()",
    "torch.gradient(leaf(3, 4)), torch.gradient(ints(9, 5), spacing=2, edge_order=2)",
    "torch.gradient(leaf(2, 5), spacing=[leaf(5).exp().cumsum(0)], dim=[1], edge_order=2)",
    "torch.trapezoid(leaf(2, 5), dx=0.5), torch.trapz(leaf(5, 2), leaf(5), dim=0)",
    "torch.cumulative_trapezoid(leaf(2, 5)), torch.cumulative_trapezoid(leaf(2, 5), leaf(1, 5))",
)

test_histograms = cases(
    "ints(5, 20).bincount(), ints(5, 9).bincount(data(9), minlength=7), ints(1, 0).bincount()",
    "data(200).histc(7), data(200).histc(5, -1, 1), torch.ones(3).histc(4)",
    "torch.arange(101.0).div(100).histc(10), torch.arange(101.0).div(100).histogram(10)",
    "data(200).histogram(6, range=(-1, 2), density=True)",
    "data(4, 5).histogram(torch.tensor([-1.0, 0, 2]), weight=data(4, 5))",
    "torch.histogramdd(data(50, 2), [2, 3], density=True)",
)

test_mistakes = errors(
    "ints(3, 4).std()",
    "torch.var_mean(ints(3, 4))",
    "data(2, 2).var(0, 1)",
    "data(2).sum(keepdim=True)",
    "data(2, 2).prod((0, 1))",
    "data(2).cumsum()",
    "data(2).logsumexp()",
    "data(2).cumsum_(0, dtype=torch.double)",
    "ints(3, 4).nanmean()",
    "data(3).quantile(50)",
    "data(3).quantile(torch.tensor([1.5]))",
    "ints(3, 4).quantile(0.5)",
    "data(3).bincount()",
    "(ints(1, 3) - 1).bincount()",
    "ints(3, 4).histc()",
    "ints(3, 4).histogram(2)",
    "data(3).histogram(2, range=(1, 0))",
    "torch.trapezoid(data(3), data(2))",
    "data(2, 2).diff(prepend=data(2))",
)


def test_the_spread_of_one_element_warns():
    with pytest.warns(UserWarning, match=r"std\(\): degrees of freedom is <= 0"):
        assert borch.ones(1).std().isnan()
