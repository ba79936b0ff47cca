from support.oracle import cases, errors

_ORDERS = ("2", "1", "3", "1.5", "0.5", "-1", "math.inf", "-math.inf")

test_vector_norms = cases(
    *[f"leaf(3, 4).norm({p}, 1), leaf(3, dtype=torch.cfloat).norm({p})" for p in _ORDERS],
    "leaf(2, 3).norm(), torch.norm(leaf(2, 3), 'fro', (0, 1), True), data(3).round().norm(0)",
    "torch.linalg.norm(leaf(2, 3, 2)), torch.linalg.norm(leaf(2, 3), 1, 0, dtype=torch.double)",
    "torch.linalg.vector_norm(x=leaf(2, 3), axis=0, keepdims=True)",
    "torch.tensor([1e20]).norm(), torch.full((9,), 200.0).half().norm(), data(0).norm()",
    "out = torch.empty(0); torch.norm(data(2, 3), dim=0, out=out); out",
    "torch.norm_except_dim(data(2, 3, 4), 2, 1), torch.norm_except_dim(data(2, 3), 2, -1)",
)
test_kinks = cases(
    *[f"(leaf(2, 3) * 0).norm({p}, 1)" for p in ("2", "1", "3", "math.inf")],
    "(leaf(1).expand(3) * torch.tensor([1, -1, 0.5])).norm(math.inf)",
    order=1,
)
test_matrix_norms = cases(
    *[
        f"torch.linalg.matrix_norm(leaf(3, 2, 4).double(), {p}, (2, 0), {keep})"
        for p in ("'fro'", "'nuc'", "1", "-1", "2", "-2", "math.inf")
        for keep in (False, True)
    ],
    "leaf(2, 3).norm('nuc'), torch.linalg.norm(leaf(2, 3), 2)",
    "torch.linalg.norm(data(0, 3), 2), torch.linalg.norm(data(3, 0), 1)",
)
test_distances = cases(
    "torch.dist(leaf(2, 3), leaf(3), 3), leaf(4, 3).renorm(2, 0, 1.5), data(3, 2).T.renorm(1, 1, 1)",
    *[f"torch.cdist(leaf(2, 3, 4), leaf(2, 4), {p})" for p in ("2", "1", "3", "0.5", "math.inf")],
    "torch.cdist(leaf(26, 3).double(), leaf(2, 4, 3).double())",
    "x = leaf(3, 2); torch.cdist(x, x)",
    "torch.cdist(data(300, 30), data(40, 30), 1), torch.cdist(data(30, 0), data(2, 0))",
)
test_mistakes = errors(
    "ints(3, 2).norm()",
    "data(2, 3).norm('foo')",
    "data(2, 3, 4).norm('nuc')",
    "torch.linalg.norm(data(2, 3, 4), 2)",
    "torch.linalg.norm(data(3), 'fro')",
    "torch.linalg.norm(data(2, 3), 3)",
    "torch.linalg.norm(data(2, 3), 1, (0, -2))",
    "torch.linalg.norm(data(2, 3, 4), 2, (0, 1, 2))",
    "torch.linalg.norm(data(2, 3).half(), 2)",
    "torch.linalg.vector_norm(data(2), 'fro')",
    "torch.linalg.vector_norm(data(0), math.inf)",
    "torch.linalg.vector_norm(data(0, 2), -2.5, 0)",
    "torch.linalg.vector_norm(data(2).double(), dtype=torch.float)",
    "torch.linalg.vector_norm(data(2), dtype=torch.cfloat)",
    "torch.dist(ints(3, 2), ints(3, 2))",
    "data(3).renorm(2, 0, 1)",
    "data(3, 3).renorm(0, 0, 1)",
    "data(3, 3).renorm(1, 0, -1)",
    "torch.cdist(data(3), data(4, 3))",
    "torch.cdist(data(2, 3), data(4, 2))",
    "torch.cdist(data(2, 3), ints(3, 4, 3))",
    "torch.cdist(data(2, 3), data(4, 3).double())",
    "torch.cdist(data(2, 3), data(4, 3), -1)",
    "torch.cdist(data(2, 3), data(4, 3), compute_mode='x')",
)
