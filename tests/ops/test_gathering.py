from support.oracle import cases, errors, refusals

test_gather = cases(
    "leaf(3, 4).gather(1, ints(4, 3, 6))",
    "leaf(3, 4).t().gather(0, ints(4, 2, 2).int())",
    "leaf(3).gather(0, ints(3)), leaf().gather(0, ints(1, 2)), leaf(2).gather(0, ints(1, 0))",
    "leaf(3, 4).take_along_dim(ints(4, 1, 2) - 4, 1), leaf(3, 4).take_along_dim(ints(12, 2, 2))",
    "torch.gather(data(3), 0, ints(3, 2), out=torch.empty(0))",
    "leaf(3, 4).index_select(1, ints(4, 6)), leaf(3, 2).t().index_select(0, ints(2))",
    "leaf(3, 4).t().take(ints(24, 2, 5) - 12), leaf(3).take(ints(3))",
    "leaf(3, 1).masked_select(data(4) > 0), leaf().masked_select(torch.tensor(True))",
)

test_scatter = cases(
    "leaf(3, 4).scatter(1, data(3, 4).argsort()[:, :2], leaf(3, 2))",
    "leaf(4, 3).t().scatter(1, ints(4, 2, 1), 2.5)",
    "torch.zeros(3, 4).scatter_(1, ints(4, 3, 1), value=1)",
    "torch.zeros(2).scatter_(0, ints(2, 7), data(9))",
    "x = leaf(3, 4) * 1; x[1:].scatter_(0, ints(2, 1, 4), leaf(1, 4)); x",
    "data(4).scatter(0, ints(4, 6), 2, reduce='multiply'), data(4).scatter(0, ints(4, 6), 2, reduce='add')",
    "leaf(3, 2).scatter_add(0, ints(3, 7, 2), leaf(7, 2))",
    "x = data(4, 3); x.t().scatter_add_(1, ints(4, 3, 9), data(3, 9)); x",
    "leaf(3, 4, 2).index_add(1, ints(4, 5), leaf(3, 5, 2), alpha=-2)",
    "x = leaf(3, 4) * 1; x.t().index_add_(0, ints(4, 6), leaf(6, 3)); x",
    "leaf(3, 4).index_copy(1, torch.tensor([3, 0]), leaf(3, 2))",
    "leaf(3, 4).t().index_fill(0, torch.tensor([-1, 0, 0]), 7)",
    "leaf(3, 4).index_fill(1, torch.tensor([2, 0, 0]), leaf())",
    "leaf(3, 4).t().put(torch.tensor([1, -1]), leaf(2)), leaf(3).put(ints(3, 6), leaf(2, 3), True)",
    "leaf(4).masked_scatter(data(2, 4) > 0, leaf(3, 3))",
    "x = data(4, 2); x.t().masked_scatter_(data(4) > 0, data(9)); x",
)

test_reducing_scatter = cases(
    *[
        source.format(f"{reduce!r}, include_self={include_self}")
        for reduce in ("prod", "mean", "amax", "amin")
        for include_self in (True, False)
        for source in (
            "leaf(4, 2).scatter_reduce(0, ints(3, 6, 2), leaf(6, 2), {})",
            "(ints(9, 2, 4) - 5).index_reduce_(1, ints(3, 5), ints(9, 2, 5) - 5, {})",
        )
    ],
    "leaf(3).scatter_reduce(0, ints(2, 5), leaf(5), 'sum', include_self=False)",
    "x = leaf(4); leaf(2).index_reduce(0, torch.tensor([0, 0, 0, 1]), x - x.detach() * torch.tensor([1, 0, 0, 1]), 'prod')",
)

test_layout_of_indexing = cases(
    "data(2, 3, 4).permute(2, 0, 1)[:, [0, 1]], data(2, 3, 4).permute(2, 0, 1)[:, :, [0, 1]]",
    "data(2, 3, 4, 2).permute(3, 2, 1, 0)[[0, 1], :, [2, 0]]",
    "data(5)[ints(5, 2, 3).t()], data(3, 4)[ints(3, 2, 3).t()]",
    "data(4, 2, 3).permute(2, 1, 0)[torch.tensor([True, False, True])]",
)

test_assignment = cases(
    "x = data(4); x[x > 0] = x[1]; x.index_fill_(0, ints(4, 2), x[2])",
    "x = data(3).half(); x[0] = 1e9; x[x < 0] = -1e9; x",
    "x = data(3, 4); v = x[1, 1:]; v += 1; x, v._base is x, x._version",
    "x = data(3, 4); v = x[1, 1:]; x.mul_(leaf(4)); v",
)

test_mistakes = errors(
    "x = ints(3, 3); x[x] = 0",
    "x = data(3); x[[2, 1, 0]] = x",
    "x = data(); x[0] = 1",
    "torch.index_put(data(3), ([0],), data())",
    "x = data(3); torch.gather(x, 0, ints(3, 3), out=x)",
    "x = data(3); x.scatter_(0, ints(3, 3), x)",
    "x = data(3); x.index_add_(0, ints(3, 3), x)",
    "data(2, 3).gather(1, ints(3, 2))",
    "data(2, 3).gather(1, data(2, 1))",
    "data(2, 3).gather(1, ints(1, 2, 1) - 1)",
    "data(2, 3).gather(1, ints(3, 4, 1))",
    "data(2, 3).gather(1, [[0], [1]])",
    "data(2, 3).scatter(1, ints(3, 2), 1)",
    "data(2, 3).scatter(1, ints(3, 3, 1), 1)",
    "data(2, 3).scatter(1, ints(3, 2, 2), data(2, 1))",
    "data(2, 3).scatter(1, ints(3, 2, 1), ints(3, 2, 1))",
    "data(2, 3).scatter(1, ints(3, 2, 1))",
    "data(2, 3).scatter_(1, ints(1, 2, 1) + 3, 1)",
    "leaf(2, 3).scatter_(1, ints(3, 2, 1), 1)",
    "leaf(2).scatter(0, ints(2, 1), 1, reduce='add').sum().backward()",
    "data(2).scatter_reduce(0, ints(2, 1), data(1), 'median')",
    "data(2, 3).index_select(0, ints(1, 2) + 2)",
    "data(2, 3).index_select(1, ints(1, 2) - 1)",
    "data(2, 3).index_select(0, ints(2, 2, 2))",
    "data(2, 3).index_select(0, data(2))",
    "data(3).index_add(0, ints(3, 2), data(3))",
    "data(3, 2).index_add(0, ints(1, 2) + 3, data(2, 2))",
    "data(3, 2).index_copy(0, ints(3, 2), data(2, 3))",
    "data(3).index_fill(0, ints(1, 2) + 3, 0)",
    "data(3).take(ints(1, 1) + 3)",
    "data(3).put(ints(3, 2), data(3))",
    "data(3).masked_select(ints(2, 3))",
    "data(3).masked_scatter(torch.ones(3) > 0, data(2))",
)

test_refused = refusals("leaf(3).gather(0, ints(3, 2), sparse_grad=True)")
