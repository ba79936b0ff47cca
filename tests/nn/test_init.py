from support.oracle import cases, errors

test_seeded_values = cases(
    *[
        f"nn.init.{name}_(nn.Parameter(torch.empty(6, 4, 3)))"
        for name in (
            "uniform", "normal", "ones", "zeros", "dirac", "trunc_normal", "orthogonal",
            "xavier_uniform", "xavier_normal", "kaiming_uniform", "kaiming_normal",
        )
    ],
    "nn.init.kaiming_normal_(torch.empty(5, 4), mode='fan_out', nonlinearity='tanh')",
    "nn.init.xavier_uniform(torch.empty(5, 4), nn.init.calculate_gain('leaky_relu', 0.2))",
    "nn.init.uniform_(torch.empty(3), -1, 2, torch.Generator().manual_seed(4))",
    "nn.init.dirac_(torch.empty(4, 3, 3, 2), groups=2), nn.init.eye_(torch.empty(2, 3))",
    "nn.init.sparse_(torch.empty(5, 4), 0.3), nn.init.orthogonal_(torch.empty(5, 2), 2)",
    "nn.init.kaiming_uniform_(torch.empty(0, 2))",
    *[
        f"nn.init.trunc_normal_(torch.empty(40), a={a}, b={b}), torch.rand(1)"
        for a, b in ((-0.38, 0.38), (-0.39, 0.39), (1, 1.5), (0, 1))
    ],
)  # fmt: skip
test_mistakes = errors(
    "nn.init.xavier_uniform_(data(3))",
    "nn.init.xavier_uniform_(nn.Linear(2, 2))",
    "nn.init.zeros_(None)",
    "nn.init.kaiming_normal_(data(2, 2), mode='in')",
    "nn.init.calculate_gain('gelu')",
    "nn.init.calculate_gain('leaky_relu', True)",
    "nn.init.eye_(data(2))",
    "nn.init.dirac_(data(3, 2, 2), 2)",
    "nn.init.orthogonal_(data(2))",
)
