from support.oracle import cases, errors, refusals

MODES = ("constant", "reflect", "replicate", "circular")

test_modes = cases(
    *[f"F.pad(leaf(2, 3, 4), (3, 1, 0, 2), {mode!r})" for mode in MODES],
    *[f"F.pad(leaf(2, 5), (-2, 2), {mode!r})" for mode in MODES],
    *[f"F.pad(leaf(2, 3, 4, 2).permute(0, 3, 1, 2), (1, 1, 1, 1), {mode!r})" for mode in MODES],
    *[f"x = data(2, 3); F.pad(x, (0, 0), {mode!r}).zero_(); x" for mode in MODES],
    *[f"F.pad(data(1, 3).bfloat16(), (1, 2), {mode!r})" for mode in MODES],
)
test_constants = cases(
    "F.pad(leaf(3, 4).t(), (-1, 0))",
    "F.pad(leaf(), ())",
    "F.pad(leaf(2), (-2, 3), value=-math.inf)",
    "F.pad(ints(5, 2), (1, 1), value=1.7)",
    "F.pad(data(2) > 0, (1, 0), value=True)",
    "torch.constant_pad_nd(ints(5, 2), [0, 1], 2**60 + 1)",
)
test_layers = cases(
    "m = nn.ZeroPad2d(1); m, m.value, isinstance(m, nn.ConstantPad2d), m(leaf(2, 2))",
    "m = nn.ConstantPad1d([1, 2], 3); m, m(leaf(2))",
    "m = nn.ReflectionPad2d(1); m, m(leaf(1, 2, 2))",
)
test_mistakes = errors(
    "F.pad(data(3), 1)",
    "F.pad(data(3), (1,))",
    "F.pad(data(3), (1, 1, 1, 1))",
    "F.pad(data(3), (-4, 2))",
    "F.pad(data(3), (1, 1), 'zeros')",
    "F.pad(data(3, 3), (1, 1, 1, 1), 'reflect')",
    "F.pad(data(1, 3, 3), (1, 1, 3, 1), 'reflect')",
    "F.pad(data(1, 3), (1, 1), 'replicate', 1)",
    "F.pad(data(1, 3), (4, 1), 'circular')",
    "F.pad(data(3).byte(), (1, 1), value=300)",
    "nn.CircularPad2d(1)(data(3, 3))",
)
test_refusals = refusals("F.pad(data(2, 3), (-2, 2), 'circular')")
