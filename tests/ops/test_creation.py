from support.oracle import cases, errors

test_from_data = cases(
    "torch.tensor([[1, 2], [3, 4]])",
    "torch.tensor([True, 2.5])",
    "torch.tensor(1j)",
    "torch.tensor([[], []])",
    "torch.tensor(range(3))",
    "torch.tensor([data(1), data(1)])",
    "torch.tensor([np.ones(2), np.zeros(2)])",
    "torch.tensor([np.float64(1), 1.0])",
    "torch.tensor([np.int32(1)])",
    "torch.tensor(np.float64(1))",
    "torch.tensor([1.7], dtype=torch.long)",
    "torch.tensor([-1], dtype=torch.uint8)",
    "torch.tensor([1e40])",
    "torch.tensor([2**40])",
    "torch.tensor([1], dtype=float)",
    "torch.tensor(np.ones((2, 3), order='F'))",
    "torch.tensor(leaf(2))",
)

test_from_data_errors = errors(
    "torch.tensor([[1], [1, 2]])",
    "torch.tensor([1, [1]])",
    "torch.tensor([[1], 1])",
    "torch.tensor('a')",
    "torch.tensor(['a'])",
    "torch.tensor([None])",
    "torch.tensor([data(2), data(2)])",
    "torch.tensor([2**63])",
    "torch.tensor([300], dtype=torch.uint8)",
    "torch.tensor(np.array(['a']))",
    "torch.tensor(np.ones(2)[::-1])",
    "torch.tensor([1], dtype='float32')",
    "torch.tensor([1, 2], requires_grad=True)",
    "torch.from_numpy([1])",
)

test_legacy = cases(
    "torch.Tensor()",
    "torch.Tensor([1, 2])",
    "torch.Tensor(2, 3).shape",
    "torch.Tensor(np.ones(2))",
    "torch.Tensor(leaf(2))",
    "torch.LongTensor([1.5])",
    "torch.FloatTensor(3).fill_(2)",
    "torch.FloatTensor",
    "isinstance(data(1), torch.FloatTensor), isinstance(data(1), torch.LongTensor)",
    "data(2).type()",
    "data(2).type(torch.LongTensor)",
    "ints(2, 1).new([1, 2])",
    "torch.autograd.Variable(data(2), requires_grad=True)",
)

test_legacy_errors = errors(
    "torch.Tensor(1.5)",
    "torch.Tensor([1], requires_grad=True)",
)

test_factories = cases(
    "torch.zeros(2, 3)",
    "torch.ones(size=(2,), dtype=torch.bool)",
    "torch.full((2,), 7)",
    "torch.eye(2, 3)",
    "data(1).double().new_ones(2)",
    "torch.arange(5)",
    "torch.arange(0, 1, 0.1)",
    "torch.arange(5, 0, -2.)",
    "torch.arange(torch.tensor(3))",
    "torch.linspace(0, 3, 128)",
    "torch.linspace(-1.3, 7, 11)",
    "torch.zeros(2, device='cpu', requires_grad=True)",
    "torch.ones(2, out=torch.empty(0, dtype=torch.long))",
    slack=0,
)

test_factories_errors = errors(
    "torch.zeros(-1)",
    "torch.zeros(2.0)",
    "torch.zeros(2, 2.0)",
    "torch.zeros(10**10, 10**10)",
    "torch.full(2, 1)",
    "torch.arange(1, 0)",
    "torch.linspace(0, 1)",
    "torch.zeros(1, device='cuda')",
)

test_conversion = cases(
    "leaf(2).double()",
    "leaf(2).long()",
    "data(2).to('cpu', torch.half)",
    "data(2).to(ints(2, 1))",
    "x = data(2); x.to('cpu') is x, x.float() is x, x.to(copy=True) is x",
    "torch.device('cuda:1'), str(torch.device('cpu', 0)), data(1).device",
    "data(1).item(), int(data()), float(data(1, 1)), bool(data())",
    "np.asarray(ints(3, 2))",
    "np.sin(data(2))",
    "1 in ints(2, 9)",
    "data(2, 3).shape[1:] + (1,), data(2, 3).size(-1)",
)

test_conversion_errors = errors(
    "data(2).to('cuda')",
    "data(2).cuda()",
    "data(2).to('mps')",
    "data(2).to('foo')",
    "data(2).to(np.float32)",
    "data(2).item()",
    "float(data(2))",
    "bool(data(2))",
    "len(data())",
    "leaf(2).numpy()",
)
