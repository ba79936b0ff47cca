import pytest

import borch
from borch._core.errors import facts_of
from borch._kernels import patches
from borch.nn import functional as F
from support.oracle import cases, check, errors

CHANNELS_LAST = "leaf(2, 5, 6, 4).permute(0, 3, 1, 2)"
GEOMETRIES = (
    "F.conv1d(leaf(2, 4, 19), leaf(6, 2, 3), leaf(6), 2, 4, 3, 2)",
    "F.conv2d(leaf(3, 2, 7, 6), leaf(3, 2, 3, 3), leaf(3), padding=1)",
    "F.conv2d(leaf(3, 2, 7, 6), leaf(2, 2, 2, 3), None, 1, (4, 0), (2, 1))",
    "F.conv2d(leaf(2, 4, 9, 8), leaf(6, 2, 3, 2), leaf(6), (2, 3), (2, 1), (1, 2), 2)",
    "F.conv2d(leaf(2, 3, 8, 8), leaf(3, 1, 3, 3), stride=2, groups=3)",
    "F.conv2d(leaf(2, 3, 7, 7), leaf(8, 3, 1, 1), stride=2)",
    "F.conv3d(leaf(2, 2, 7, 6, 4), leaf(3, 2, 3, 3, 2), leaf(3), (3, 2, 1), 1, (2, 1, 1))",
    "F.conv2d(leaf(2, 3, 9, 4), leaf(2, 3, 3, 5), leaf(2), 1, (5, 4), 2)",
    "F.conv2d(leaf(2, 3, 21, 1), leaf(2, 3, 2, 3), None, 1, 1)",
    "F.conv2d(leaf(2, 3, 5, 6), leaf(2, 3, 3, 3), None, (2, 1), 1)",
    "F.conv3d(leaf(2, 2, 5, 4, 3).mT, leaf(3, 2, 3, 2, 3), leaf(3), (1, 2, 1), 1)",
    "F.conv_transpose1d(leaf(2, 4, 9), leaf(4, 3, 3), leaf(6), 3, 1, 2, 2)",
    "F.conv_transpose2d(leaf(3, 4, 5, 4), leaf(4, 2, 4, 4), leaf(2), 2, 1)",
    "F.conv_transpose2d(leaf(3, 2, 5, 6), leaf(2, 2, 3, 2), leaf(2), 1, 1, 1, dilation=2)",
    "F.conv_transpose3d(leaf(1, 2, 3, 3, 2), leaf(2, 2, 2, 3, 2), None, (2, 3, 1), (0, 1, 0))",
)

test_geometries = cases(*GEOMETRIES, slack=5)
test_forms = cases(
    "F.conv2d(leaf(2, 5, 5), leaf(3, 2, 3, 3))",
    "F.conv2d(data(2, 2, 5, 5), leaf(3, 2, 3, 3), padding='valid')",
    "F.conv2d(leaf(2, 2, 5, 5), data(3, 2, 2, 3), leaf(3), padding='same')",
    "F.conv_transpose1d(data(2, 5), data(2, 3, 2), leaf(3))",
    "F.conv2d(leaf(0, 2, 5, 5), leaf(3, 2, 3, 3), leaf(3))",
    "F.conv2d(data(1, 0, 5, 5), data(3, 0, 3, 3))",
    "history(torch.conv1d(leaf(2, 5), leaf(3, 2, 2), padding='same'))",
    "torch.convolution(leaf(1, 2, 4), leaf(2, 3, 2), None, [2], [0], [1], True, [1], 1)",
    "torch.conv_tbc(leaf(5, 2, 3), leaf(2, 3, 4), leaf(4), 1)",
    "nn.grad.conv2d_input((2, 2, 6, 5), leaf(3, 2, 3, 3), data(2, 3, 2, 2), stride=2).detach()",
    "nn.grad.conv1d_weight(data(2, 4, 6), (2, 2, 3), data(2, 2, 6), padding=1, groups=2)",
    slack=5,
)
test_dtypes = cases(
    "F.conv2d(ints(9, 1, 2, 4, 4), ints(9, 2, 2, 3, 3), ints(9, 2))",
    "F.conv1d(ints(200, 1, 2, 4).byte(), ints(200, 2, 2, 3).byte())",
    "F.conv1d(leaf(2, 2, 5, dtype=torch.cfloat), leaf(3, 2, 2, dtype=torch.cfloat)) * 2",
    "F.conv_transpose1d(leaf(2, 2, 5, dtype=torch.cfloat), leaf(2, 3, 2, dtype=torch.cfloat)) * 2",
    "F.conv1d(leaf(1, 2, 5, dtype=torch.half), leaf(3, 2, 2, dtype=torch.half))",
)
test_memory_order = cases(
    f"F.conv2d({CHANNELS_LAST}, leaf(3, 4, 3, 3))",
    f"F.conv2d(leaf(2, 4, 6, 7), {CHANNELS_LAST})",
    f"F.conv_transpose2d({CHANNELS_LAST}, leaf(4, 2, 2, 2))",
    "F.conv2d(leaf(5, 6, 4).permute(2, 0, 1)[None], leaf(3, 4, 3, 3))",
    "F.conv1d(leaf(2, 6, 4).mT, leaf(3, 4, 3))",
    "F.conv1d(leaf(2, 4, 6), leaf(3, 2, 4).mT)",
    slack=5,
)
test_patches = cases(
    "F.unfold(leaf(2, 2, 5, 6), (2, 3), (2, 1), 1, (1, 2))",
    "x = data(1, 2, 2); F.unfold(x, 1).zero_(); x",
    "F.fold(leaf(2, 8, 6), (4, 5), 2, stride=(1, 2))",
    "m = nn.Fold(4, 2, stride=2); m, m(nn.Unfold(2, stride=2)(leaf(3, 4, 4)))",
)
test_layers = cases(
    "m = nn.Conv2d(2, 4, (3, 2), 1, 'same', 1, 2, True, 'reflect'); m, m.weight, m.bias, m(leaf(2, 5, 5))",
    "m = nn.ConvTranspose2d(2, 4, 3, 2, 1, 1); m, m.state_dict(), m(leaf(1, 2, 3, 3), (5, 6))",
    "m = nn.LazyConv2d(4, 3); repr(m), m(leaf(2, 3, 5, 5)), m, type(m).__name__",
    "m = nn.LazyConvTranspose1d(4, 3, groups=2, bias=False); m(leaf(6, 5)), m.weight",
    "m = nn.LazyConv1d(2, 3); m.load_state_dict(nn.Conv1d(4, 2, 3).state_dict()); m(data(4, 5)), m",
    "sorted(set(vars(nn.Conv3d(1, 1, 1))) - set(vars(nn.Module())))",
    "pickle.loads(pickle.dumps(nn.Conv1d(2, 2, 3, padding=1, padding_mode='circular')))(data(2, 4))",
    """
    state = nn.ModuleDict({"module": nn.Sequential(nn.Conv1d(1, 1, 1))}).state_dict()
    nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
    list(state), list(state._metadata)
    """,
)
test_mistakes = errors(
    "nn.Conv2d(3, 8, 3)(data(4, 32, 32, 3))",
    "nn.Conv2d(1, 8, 3)(data(28, 28))",
    "nn.Conv2d(1, 8, 3)(data(4, 28, 28))",
    "nn.Conv2d(1, 8, 5)(data(2, 1, 4, 4))",
    "nn.Conv2d(1, 8, 3)(data(2, 1, 4, 4).double())",
    "nn.Conv2d(1, 8, 3, bias=False)(data(2, 1, 4, 4).byte())",
    "nn.Conv2d(3, 8)",
    "nn.Conv2d(3, 8, 3.0)",
    "nn.Conv2d(3, 8, 3, groups=2)",
    "nn.Conv2d(3, 8, 3, 2, 'same')",
    "nn.LazyConv2d(8, 3)(data(4, 4))",
    "nn.ConvTranspose2d(3, 8, 3)(data(1, 4, 5, 5))",
    "nn.ConvTranspose2d(1, 1, 3, output_padding=1)(data(1, 1, 5, 5))",
    "nn.ConvTranspose2d(1, 1, 3, 2)(data(1, 1, 3, 3), (9, 9))",
    "F.conv_transpose1d(data(1, 2, 5), data(2, 2, 3), padding=4)",
    "F.conv2d(data(1, 1, 5, 5), data(3, 3))",
    "F.conv2d(ints(2, 1, 1, 5, 5).int(), ints(2, 1, 1, 2, 2).int(), dilation=2)",
    "F.unfold(data(1, 1, 4, 4), 5)",
    "F.fold(data(1, 4, 5), 3, 2)",
)


@pytest.mark.parametrize("columns", [1, 9, 50])
@pytest.mark.parametrize("source", GEOMETRIES)
def test_work_in_small_blocks(monkeypatch, source, columns):
    monkeypatch.setattr(patches, "_BLOCK_BYTES", 0)
    monkeypatch.setattr(patches, "_FEWEST_COLUMNS", columns)
    check(source, order=1, slack=5)


def test_wrong_channels_carry_facts():
    with pytest.raises(RuntimeError) as caught:
        F.conv2d(borch.ones(4, 32, 32, 3), borch.ones(8, 3, 3, 3))
    facts = facts_of(caught.value)
    assert (facts.rule, facts.details["expected"], facts.details["found"]) == (
        "conv.channels",
        3,
        32,
    )


test_half_precision_input_gradient_rounds_as_in_torch = cases(
    "x = data(1, 4, 9).half().requires_grad_(); F.conv1d(x, data(3, 4, 3).half()).sum().backward(); x.grad",
    slack=0.05,
)
