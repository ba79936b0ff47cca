"""Linear maps, embeddings, dropout and reshaping layers."""

from support.oracle import cases, errors, refusals

test_linear = cases(
    "m = nn.Linear(3, 2); m, m.weight, m(leaf(3)), m(leaf(4, 3)), m(leaf(2, 4, 3))",
    "m = nn.Linear(3, 2, bias=False, dtype=torch.float64); m, m(leaf(2, 4, 3).double())",
    "m = nn.Linear(0, 2); m.bias, m(data(3, 0))",
    "m = nn.Bilinear(3, 4, 2); m, m(leaf(5, 3), leaf(5, 4)), F.bilinear(leaf(3), leaf(4), leaf(2, 3, 4))",
    "m = nn.Sequential(nn.Flatten(), nn.Unflatten(1, (-1, 2)), nn.Identity(5)); m, m(leaf(2, 3, 4))",
)
test_embedding = cases(
    "m = nn.Embedding(5, 3, padding_idx=-1, max_norm=1.0); m, m(ints(5, 2, 4)), m.weight",
    "F.embedding(ints(4, 3, 5), leaf(4, 2), 1, scale_grad_by_freq=True) ** 2",
    "F.embedding(torch.tensor(1).int(), leaf(4, 2))",
    "w = data(4, 2); m = nn.Embedding.from_pretrained(w); w += 1; m.weight, m(ints(4, 2))",
    "F.one_hot(ints(4, 2, 3)), F.one_hot(torch.tensor(2), 5), F.one_hot(ints(1, 0), 3)",
)
test_bags = cases(
    *[
        f"F.embedding_bag(ints(4, 9), leaf(4, 3), torch.tensor([0, 2, 2, 6]), mode='{mode}', padding_idx=1)"
        for mode in ("sum", "mean", "max")
    ],
    "F.embedding_bag(ints(4, 3, 5), leaf(4, 3), mode='sum', per_sample_weights=leaf(3, 5), scale_grad_by_freq=True)",
    "m = nn.EmbeddingBag(5, 2, include_last_offset=True); m, m(ints(5, 6), torch.tensor([0, 1, 6]))",
    order=1,
)
test_dropout = cases(
    "F.dropout(leaf(5, 7), 0.3), F.dropout(leaf(5, 7).t()), nn.Dropout(1.0)(leaf(3)), torch.rand(1)",
    "x = leaf(9) * 1; nn.Dropout(inplace=True)(x) is x, x, nn.Dropout().eval()(x) is x",
    "F.dropout1d(leaf(6, 2)), F.dropout2d(leaf(2, 5, 2, 2)), F.dropout3d(leaf(6, 1, 2, 2))",
    "nn.AlphaDropout(0.3)(leaf(4, 5)), nn.FeatureAlphaDropout()(leaf(2, 5, 3))",
    "torch.native_dropout(leaf(9), 0.4, True)",
)
test_mistakes = errors(
    "nn.Linear(3, 2)(data(4, 5))",
    "nn.Linear(3, 2)(data(4, 3).double())",
    "nn.Linear(3, 2)(np.ones(3))",
    "nn.Linear(3.0, 2)",
    "nn.Bilinear(3, 4, 2)(data(5, 3), data(5, 3))",
    "nn.Embedding(3, 2)(torch.tensor([3]))",
    "nn.Embedding(3, 2)(data(2))",
    "nn.Embedding(3, 2)([1])",
    "nn.Embedding(3, 2, padding_idx=3)",
    "nn.EmbeddingBag(3, 2)(ints(3, 4))",
    "nn.EmbeddingBag(3, 2)(ints(3, 4), torch.tensor([1]))",
    "F.one_hot(data(2))",
    "F.one_hot(torch.tensor([3]), 3)",
    "F.one_hot(torch.tensor([-1]))",
    "nn.Dropout(50)",
    "nn.Dropout(None)",
    "nn.Embedding(3, 2)(data(2) > 0)",
    "F.dropout(ints(3, 4))",
    "F.dropout1d(data(3))",
    "nn.Unflatten(1, 4)",
)
test_refused = refusals("nn.Embedding(3, 2, sparse=True)(ints(3, 2))")
