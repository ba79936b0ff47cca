"""Ranges, strided storage, shared buffers and the limits of the dtypes."""

from support.oracle import cases, errors

test_ranges_have_the_same_bits = cases(
    *[
        f"torch.linspace({bounds}, dtype=torch.{dtype})"
        for bounds in ("-math.pi, math.pi, 2000", "4.3, -3, 50", "0, 1, 11", "2, 3, 1")
        for dtype in ("float32", "float64", "float16", "bfloat16", "int32")
    ],
    *[
        f"torch.arange({bounds})"
        for bounds in ("0, 1, 0.1", "-8, 8, 0.1", "0, 1, 0.02", "9, -70, -0.37")
    ],
    slack=0,
)

test_factories = cases(
    "torch.logspace(-3, 0, 7), torch.logspace(0, 3, 4, base=2, dtype=torch.int64)",
    "torch.logspace(0, 1j, 3), torch.logspace(torch.tensor(0.5), 2, 1)",
    "torch.range(0, 3), torch.range(1, 0, -0.3), torch.range(1, 7, 2, dtype=torch.int32)",
    "torch.scalar_tensor(2), torch.scalar_tensor(2.5, dtype=torch.int8)",
    "torch.empty_strided((2, 3), (1, 4)).fill_(1), data(1).new_empty_strided((2, 2), (0, 1)).stride()",
    "torch.empty_permuted((2, 3, 4), (2, 0, 1)).fill_(1)",
)

test_sharing = cases(
    "raw = bytearray(range(8)); x = torch.frombuffer(raw, dtype=torch.int16, offset=2, count=2); x += 1; x, raw",
    "torch.frombuffer(b'abcd', dtype=torch.uint8), torch.asarray(b'abcd', dtype=torch.int16)",
    "a = np.zeros(2); torch.asarray(a).add_(1); torch.asarray(a, copy=True).add_(1); a",
    "x = leaf(2); torch.asarray(x) is x, torch.asarray(x, copy=True), torch.asarray(x, dtype=torch.double)",
    "torch.asarray(leaf(2) * 2, requires_grad=False), torch.asarray([1.0], requires_grad=True)",
    "torch.asarray(np.float64(2)), torch.asarray([[1, 2]]), torch.asarray(3, dtype=torch.half)",
    "a = np.zeros(2); torch.from_dlpack(a).add_(1); a, np.from_dlpack(data(2, 3).t())",
)

test_limits = cases(
    "data(1).is_nonzero(), torch.is_same_size(data(2), data(2, 1))",
    *[
        f"f = torch.finfo({kind}); f, str((f.bits, f.eps, f.max, f.min, f.tiny, f.resolution, f.dtype))"
        for kind in ("", "float", "torch.half", "torch.bfloat16", "torch.cfloat")
    ],
    *[
        f"i = torch.iinfo({kind}); i, i.bits, i.min, i.max"
        for kind in ("int", "torch.uint8", "torch.int16")
    ],
    "torch.result_type(ints(2, 2), 1.5), torch.result_type(data(2).half(), data().double())",
    "torch.typename(data(1)), torch.typename(3), torch.typename(len), torch.typename(np.ones(1))",
    "x = data(2, 3); x.to_dense() is x, x.dense_dim(), x.sparse_dim()",
)

test_mistakes = errors(
    "torch.arange(data(3))",
    "torch.arange()",
    "torch.linspace(data(1), data(), 3)",
    "torch.tensor([ints(9, 2), ints(9, 2)])",
    "torch.tensor([1.0, [2]])",
    "torch.LongTensor(data(2))",
    "torch.is_nonzero(data(2))",
    "torch.finfo(torch.int32)",
    "torch.finfo(data(1))",
    "torch.iinfo(torch.float32)",
    "torch.logspace(0, 1)",
    "torch.range(3, 0)",
    "torch.empty_strided((2, 3), (1,))",
    "torch.empty_permuted((2, 3), (0, 0))",
    "torch.frombuffer(b'abc', dtype=torch.int16)",
    "torch.frombuffer(b'abc', dtype=torch.uint8, count=4)",
    "torch.frombuffer([1], dtype=torch.uint8)",
    "torch.asarray([1], copy=False)",
    "torch.asarray(data(2), dtype=torch.double, copy=False)",
    "np.from_dlpack(leaf(2))",
)
