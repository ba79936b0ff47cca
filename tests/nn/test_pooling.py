import pytest

from borch._kernels import maxima
from support.oracle import cases, check, errors, refusals

CHANNELS_LAST = "leaf(2, 5, 6, 3).permute(0, 3, 1, 2)"
VOLUME = "leaf(2, 4, 4, 5, 3).permute(0, 4, 1, 2, 3)"
MAXIMA = (
    "F.max_pool1d(leaf(2, 3, 11), 3, 2, 1, 2, True, True)",
    "F.max_pool2d(leaf(2, 3, 7, 6), 2)",
    "F.max_pool2d(leaf(3, 7, 6).round(), 3, 1, 1, return_indices=True)",
    "F.max_pool3d(leaf(2, 5, 6, 5), (2, 3, 2), 2, (1, 0, 1), ceil_mode=True, return_indices=True)",
    "F.adaptive_max_pool2d(leaf(2, 2, 7, 5).round(), (3, 7), True)",
)

test_maxima = cases(
    *MAXIMA,
    "F.max_pool2d(data(2, 6, 6).log(), 3, 2, 1, return_indices=True)",
    "F.max_pool2d(torch.full((1, 2, 2), -math.inf), 2, 2, 1, return_indices=True)",
    "F.max_pool2d(data(1, 16, 16), 2, return_indices=True)",
    "F.max_pool2d(ints(256, 2, 4, 4).byte(), 2)",
    "F.max_pool2d(leaf(0, 2, 4, 4), 2)",
    "history(torch.max_pool1d(leaf(2, 6), 2))",
    "torch.max_pool1d_with_indices(leaf(2, 6), [3], [1])",
    "torch.adaptive_max_pool1d(leaf(2, 7), 3)",
    "F.adaptive_max_pool3d(leaf(2, 3, 4, 5), (None, 1, 2))",
)
test_averages = cases(
    "F.avg_pool1d(leaf(2, 90), 40, 30, 5)",
    "F.avg_pool2d(leaf(1, 50, 60), (20, 31), (1, 2), (3, 15), True, False)",
    "F.avg_pool2d(leaf(2, 2, 6, 7), 3, 2, 1, True)",
    "F.avg_pool2d(leaf(2, 2, 6, 7), 3, 2, 1, True, False)",
    "F.avg_pool3d(leaf(2, 4, 4, 5), 2, divisor_override=3)",
    "F.avg_pool2d(ints(20, 2, 4, 4) - 10, 2)",
    "x = data(1, 4, 4); x[0, 0, 0] = math.inf; F.avg_pool2d(x, 2)",
    "x = data(1, 2, 2); F.avg_pool2d(x, 1).zero_(); x",
    "F.adaptive_avg_pool1d(leaf(2, 7), 3)",
    "F.adaptive_avg_pool2d(leaf(2, 2, 4, 5), (6, None))",
    "F.adaptive_avg_pool2d(leaf(2, 2, 4, 5), 1)",
    "F.lp_pool2d(leaf(2, 4, 6), 2, (2, 3))",
    "F.lp_pool1d(leaf(2, 6), -math.inf, 2)",
    "x = torch.zeros(1, 4, requires_grad=True); F.lp_pool1d(x, 2, 2).sum().backward(); x.grad",
)
test_fractional_pooling_follows_the_seed = cases(
    "F.fractional_max_pool2d(leaf(2, 3, 9, 12), 2, (5, 7), return_indices=True), torch.rand(1)",
    "nn.FractionalMaxPool3d(2, output_ratio=0.5)(leaf(2, 7, 9, 8))",
)
test_unpooling = cases(
    "F.max_unpool1d(*F.max_pool1d(leaf(2, 7), 2, return_indices=True), 2, output_size=[7])",
    "nn.MaxUnpool2d(3, 1)(*nn.MaxPool2d(3, 1, return_indices=True)(leaf(2, 2, 5, 5)))",
)
test_memory_order = cases(
    f"F.max_pool2d({CHANNELS_LAST}, 2, return_indices=True)",
    f"F.avg_pool2d({CHANNELS_LAST}, 2)",
    f"F.adaptive_avg_pool2d({CHANNELS_LAST}, 2)",
    f"F.max_pool3d({VOLUME}, 2), F.avg_pool3d({VOLUME}, 2), F.adaptive_max_pool3d({VOLUME}, 2)",
)
test_attributes = cases(
    *[
        f"m = nn.{layer}; m, sorted(i for i in vars(m).items() if i[0] not in vars(nn.Module()))"
        for layer in (
            "MaxPool2d(2)",
            "MaxUnpool3d(2)",
            "AvgPool1d(2)",
            "AvgPool2d(3, 2)",
            "LPPool1d(2, 3)",
            "FractionalMaxPool2d(2, 3)",
            "AdaptiveMaxPool2d((2, None))",
        )
    ]
)
test_mistakes = errors(
    "nn.MaxPool2d(2)(data(4, 8, 1, 1))",
    "nn.MaxPool2d(2)(data(4, 8))",
    "nn.MaxPool2d(2, padding=2)(data(1, 4, 4))",
    "nn.MaxPool2d(2, padding='same')(data(1, 4, 4))",
    "nn.MaxPool1d(2)(data(4, 8, 1))",
    "nn.MaxPool2d()",
    "nn.AvgPool2d(7)(data(2, 3, 4, 4))",
    "nn.AvgPool2d(2)(data(4, 4))",
    "nn.AdaptiveAvgPool2d((1, 1))(data(4, 4))",
    "nn.AdaptiveAvgPool2d(2)(ints(2, 1, 4, 4))",
    "nn.FractionalMaxPool2d(2)",
    "F.fractional_max_pool2d(data(1, 4, 4), 2, 4)",
    "F.max_unpool2d(data(1, 1, 1), torch.tensor([[[9]]]), 2)",
    "F.max_unpool2d(data(1, 1, 1), ints(1, 1, 1, 1), 2, output_size=(9, 9))",
)
test_refusals = refusals("F.max_pool2d(data(1, 1, 1), 2, 1, 1, 2)")


@pytest.mark.parametrize("elements", [1, 60])
@pytest.mark.parametrize("source", MAXIMA)
def test_work_in_small_blocks(monkeypatch, source, elements):
    monkeypatch.setattr(maxima, "_BLOCK_ELEMENTS", elements)
    check(source, order=1)
