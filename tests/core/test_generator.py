from support.oracle import cases, errors

test_same_bits = cases(
    "torch.rand(5), torch.rand(2, 700), torch.rand(3, dtype=torch.double)",
    "torch.empty(50).uniform_(-0.3, 0.7)",
    "torch.empty(4, 5).t().uniform_()",
    "torch.randint(0, 10, (20,)), torch.randint(7, (3,)), torch.randint(-2**40, 2**40, (3,)), torch.randint(2**30, (3,))",
    "torch.randperm(20), torch.randperm(1), torch.rand(1)",
    "torch.empty(30).bernoulli_(0.3), torch.empty(9).bernoulli_(torch.rand(9))",
    "g = torch.Generator().manual_seed(2147483647); torch.rand(3, generator=g), g.initial_seed()",
    "torch.manual_seed(-1); torch.rand(2), torch.initial_seed()",
    "torch.rand(2, generator=torch.Generator())",
    "torch.get_rng_state()",
    "torch.rand(700); torch.get_rng_state()",
    "torch.randn(3); s = torch.get_rng_state(); torch.rand(9); torch.set_rng_state(s); torch.randn(2)",
    slack=0,
)

test_same_bits_errors = errors(
    "torch.rand(2, dtype=torch.long)",
    "torch.randint(2, 2, (1,))",
    "torch.manual_seed(2**64)",
)

test_normals = cases(
    "torch.randn(3), torch.randn(4), torch.randn(1)",
    "torch.randn(64)",
    "torch.randn(37), torch.rand(1)",
    "torch.randn(20, dtype=torch.double).float()",
    "torch.empty(5, 7).t().normal_(1, 2)",
    "torch.randn(9, dtype=torch.cfloat)",
    slack=0.1,
)
