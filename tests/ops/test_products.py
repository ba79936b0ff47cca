from support.oracle import cases, errors, refusals

test_added_products = cases(
    "torch.baddbmm(leaf(2), leaf(2, 2, 3), leaf(2, 3, 2), beta=0.5, alpha=2)",
    "torch.addbmm(leaf(2), leaf(2, 2, 3), leaf(2, 3, 2), beta=0.5, alpha=2)",
    "torch.addmv(leaf(), leaf(2, 3), leaf(3), beta=0.5, alpha=2)",
    "torch.addr(leaf(3), leaf(2), leaf(3), beta=0.5, alpha=2)",
    "torch.addr(ints(5, 3), data(2), data(3).double())",
    "c = torch.cfloat; torch.addr(leaf(3, dtype=c), leaf(2, dtype=c), leaf(3, dtype=c), alpha=1j)",
    "torch.addmv(torch.full((2,), math.nan), data(2, 3), data(3), beta=0)",
    "torch.addr(data(3) > 0, data(2) > 0, data(3) > 0, beta=2)",
    "(leaf(2, 2) * 1).addbmm_(leaf(2, 2, 3), leaf(2, 3, 2), alpha=2)",
    "x = data(1); x.addbmm_(data(2, 2, 3), data(2, 3, 2)); x",
    "out = torch.empty(0); torch.baddbmm(data(2), data(2, 2, 3), data(2, 3, 2), out=out); out",
)
test_half_precision_rounds_as_torch_does = cases(
    *[
        f"h = lambda *s: data(*s, dtype=torch.{dtype}); {call}"
        for dtype in ("half", "bfloat16")
        for call in (
            "torch.addbmm(h(2), h(4, 2, 3), h(4, 3, 2), beta=0.5)",
            "torch.addr(h(3), h(2), h(3), alpha=0.3)",
            "torch.linalg.cross(h(4, 3), h(4, 3))",
        )
    ],
    slack=0,
)
test_contractions = cases(
    "torch.outer(leaf(2), leaf(3)), ints(5, 2).ger(data(3))",
    "torch.vdot(leaf(3, dtype=torch.cfloat), leaf(3, dtype=torch.cfloat))",
    "torch.inner(leaf(2, 3), leaf(4, 3)), torch.inner(leaf(2), leaf())",
    "torch.kron(leaf(2, 3), leaf(2)), torch.kron(leaf(), leaf())",
    "torch.cross(leaf(3, 3), leaf(3, 3)), torch.linalg.cross(leaf(2, 3), leaf(1, 3))",
    "torch.tensordot(leaf(2, 3), leaf(2, 3)), torch.tensordot(leaf(2, 3), leaf(2), 0)",
    "torch.tensordot(leaf(2, 3, 4), leaf(4, 2, 5), ([0, 2], [1, 0]))",
    "torch.tensordot(leaf(2, 1), leaf(3, 4), torch.tensor([[1], [0]]))",
    "torch.vander(data(3)), torch.vander(ints(5, 3).int(), 2, True), torch.vander(data(2), 0)",
    "torch.chain_matmul(leaf(2, 3), leaf(3, 4), leaf(4, 2))",
)
test_mistakes = errors(
    "torch.baddbmm(data(3), data(2, 2, 3), data(2, 3, 2))",
    "torch.baddbmm(data(2), data(2, 2, 3), data(2, 4, 2))",
    "torch.baddbmm(data(2).double(), data(2, 2, 3), data(2, 3, 2))",
    "torch.addbmm(data(2), data(2, 2, 3), data(3, 3, 2))",
    "torch.addbmm(data(2), data(2, 2, 3), data(2, 4, 2))",
    "torch.addbmm(data(2), data(2, 3), data(2, 3, 2))",
    "torch.addmv(data(3), data(2, 3), data(3))",
    "torch.addmv(data(2, 2), data(2, 3), data(3))",
    "torch.addmv(data(2).double(), data(2, 3), data(3))",
    "torch.addr(data(2), data(2, 2), data(3))",
    "torch.addr(ints(3, 3), ints(3, 2), ints(3, 3), beta=2.0)",
    "torch.addr(data(3), data(2), data(3), alpha=True)",
    "torch.outer(data(2, 2), data(3))",
    "torch.inner(data(2, 3), data(1))",
    "torch.cross(data(2), data(2))",
    "torch.cross(data(2), data(2), 0)",
    "torch.cross(data(2, 3), data(3), -1)",
    "torch.cross(data(3), data(3).double(), 0)",
    "torch.tensordot(data(2, 3), data(4, 4), 1)",
    "torch.tensordot(data(2, 3), data(3, 4), -1)",
    "torch.tensordot(data(2, 3), data(3, 4), 3)",
    "torch.tensordot(data(2, 3), data(3, 4), (1, 0))",
    "torch.tensordot(data(2, 3), data(3, 4), ([0, 1], [0]))",
    "torch.tensordot(data(2, 3), data(3, 4).double(), 1)",
    "torch.vander(data(2, 2))",
    "torch.chain_matmul(data(2), data(2))",
)
test_refusals = refusals("(leaf(1) * 1).addbmm_(data(2, 2, 3), data(2, 3, 2)).shape")
