from support.oracle import cases, errors

test_values = cases(
    "repr(data(3, 4))",
    "repr(data(2, 2, 2, 2))",
    "repr(data(40))",
    "repr(data(2000))",
    "repr(data(8, 9, 30))",
    "repr(data(3) * 1e5)",
    "repr(data(3) * 1e-5)",
    "repr(torch.tensor([1., 2000.]))",
    "repr(torch.tensor([1., 20., -0.]))",
    "repr(torch.tensor([math.nan, -math.inf, 1.5, 0]))",
    "repr(torch.tensor([math.nan, 1.]))",
    "repr(torch.zeros(2, 40))",
    "repr(torch.tensor(1e9))",
    "repr(ints(1000, 3, 30) - 500)",
    "repr(data(2, 20) > 0)",
    "repr(data(2, 9, dtype=torch.cfloat))",
    "repr(data(dtype=torch.cdouble))",
    "repr(data(5).half())",
    "repr(torch.tensor([1j, complex(math.nan, -0.0)]))",
)

test_annotations = cases(
    "repr(data(0)), repr(data(0, 3)), repr(ints(2, 0))",
    "[repr(leaf(n).double() * 2) for n in range(12)]",
    "[repr(leaf(2, n, dtype=torch.double)) for n in range(12)]",
    "repr(ints(5, 2).int())",
    "type(data(1)), data(1).dtype, type(torch.float), repr(data(2).shape)",
    "leaf(1).exp().grad_fn, type(leaf(1).exp().grad_fn)",
    "f'{leaf():.2f} {ints(9)} {data(1)}'",
    "torch.set_default_dtype(torch.double); repr(data(2)), repr(torch.ones(1))",
)

test_annotations_errors = errors(
    "f'{data(2):.2f}'",
)

test_options = cases(
    "torch.set_printoptions(precision=2); repr(data(3))",
    "torch.set_printoptions(sci_mode=False); repr(data(3) * torch.tensor([1e-6, 1, 1e4])), repr(torch.tensor([1., 1e6]))",
    "torch.set_printoptions(sci_mode=True); repr(data(3)), repr(torch.ones(2)), repr(torch.zeros(2))",
    "torch.set_printoptions(edgeitems=2, threshold=5, linewidth=30); repr(data(6, 6))",
    "torch.set_printoptions(edgeitems=0, threshold=2); repr(data(6)), repr(data(3, 3))",
    "torch.set_printoptions(profile='short'); repr(data(40, 40))",
    "torch.set_printoptions(profile='full'); repr(ints(9, 1001))",
)
