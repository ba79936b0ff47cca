from support.oracle import cases, errors

OVERWRITING = (
    "relu", "relu6", "hardtanh", "leaky_relu", "rrelu", "elu", "celu", "selu", "silu", "mish",
    "hardswish", "hardsigmoid",
)  # fmt: skip
COPYING = (
    "gelu", "glu", "logsigmoid", "softplus", "softsign", "tanhshrink", "hardshrink", "softshrink",
)  # fmt: skip

test_values = cases(
    *[f"F.{name}(leaf(4, 6).t() * 3)" for name in OVERWRITING + COPYING],
    *[f"F.{name}(leaf())" for name in ("gelu", "silu", "elu", "leaky_relu", "softplus")],
    "F.gelu(leaf(9, dtype=torch.float64) * 2, approximate='tanh'), F.gelu(leaf(9).double())",
    "F.threshold(leaf(9), 0.2, 5), F.threshold(ints(5, 9), 1.5, 2.5), F.hardtanh(ints(5, 9), 1, 3)",
    "F.leaky_relu(leaf(9), -2), F.celu(leaf(9), -2), F.softplus(leaf(9), 3, 1), F.elu_(leaf(9) * 1, 2, 3, 4)",
    "F.prelu(leaf(2, 3, 4), leaf(3)), leaf(5).prelu(leaf(1))",
    "F.rrelu(leaf(3, 7), training=True), torch.rand(1)",
    "F.gumbel_softmax(leaf(3, 4), 0.5), F.gumbel_softmax(leaf(3, 4), hard=True, dim=0)",
)
test_far_from_zero = cases(
    *[
        f"F.{name}(leaf(4) + torch.tensor([-200.0, -30, 30, 200]))"
        for name in ("elu", "silu", "gelu", "logsigmoid", "softplus", "mish")
    ],
    order=1,
)
test_in_place = cases(
    *[f"x = leaf(12) * 3; F.{name}(x, inplace=True) is x, x" for name in OVERWRITING],
)
test_softmax = cases(
    "leaf(2, 3, 4).softmax(1), leaf(2, 3).t().log_softmax(-1), leaf().softmax(0)",
    "torch.softmax(ints(4, 3), 0, torch.float64), data(2, 0).log_softmax(1), F.softmin(leaf(3), 0)",
    "F.softmax(leaf(2, 3, 4)), F.log_softmax(leaf(2, 3)), nn.Softmax2d()(leaf(2, 3, 2))",
    "torch.tensor([[1e4, 0, -math.inf], [-math.inf] * 3]).softmax(1), data(5).half().softmax(0)",
)
test_printed_forms = cases(
    "nn.Sequential(nn.ReLU(True), nn.ReLU6(True), nn.LeakyReLU(0.2, True), nn.Hardswish(True), nn.GELU('tanh'))",
    "nn.Sequential(nn.Threshold(1, 2, True), nn.Softshrink(), nn.Softmax(), nn.PReLU(3), nn.RReLU(), nn.ELU())",
)
test_mistakes = errors(
    "ints(3, 2, 2).softmax(1)",
    "data(3).softmax(1)",
    "data(3).softmax()",
    "nn.ReLU()([1.0])",
    "F.gelu(ints(3, 2))",
    "F.gelu(data(2), approximate='erf')",
    "F.glu(data(3))",
    "F.prelu(data(2, 3), data(2))",
    "F.softshrink(data(2), -1)",
    "F.hardtanh(data(2), 1, 0)",
    "F.celu(data(2), 0)",
    "F.leaky_relu(leaf(2), inplace=True)",
    "F.elu(leaf(2) * 1, -1, True).sum().backward()",
    "F.leaky_relu(leaf(2) * 1, inplace=True).add_(1).sum().backward()",
)
