"""MobileNetV2 (Sandler et al., 2018)."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from borch import nn
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.vision.models._api import declare
from borch.vision.models._parts import he_by_outputs, redraw, rounded_width, small_normal
from borch.vision.ops.misc import Conv2dNormActivation, Maker

__all__ = ["MobileNetV2"]

# Expansion, output channels, number of blocks, and the first block's stride.
_STAGES = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1))  # fmt: skip

_unit = functools.partial(Conv2dNormActivation, activation_layer=nn.ReLU6)


class InvertedResidual(nn.Module):
    """Widens, filters each channel by itself, and narrows again."""

    def __init__(
        self, inp: int, oup: int, stride: int, expand_ratio: float, norm_layer: Maker | None = None
    ) -> None:
        super().__init__()
        norm, wide = norm_layer or nn.BatchNorm2d, round(inp * expand_ratio)
        self.conv = nn.Sequential(
            *([_unit(inp, wide, 1, norm_layer=norm)] if expand_ratio != 1 else []),
            _unit(wide, wide, 3, stride, groups=wide, norm_layer=norm),
            nn.Conv2d(wide, oup, 1, bias=False),
            norm(oup),
        )
        self.stride, self.out_channels, self.use_res_connect = (
            stride,
            oup,
            (stride, inp) == (1, oup),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNetV2(nn.Module):
    """Inverted residual blocks, with all widths scaled by `width_mult`."""

    def __init__(
        self,
        num_classes: int = 1000,
        width_mult: float = 1.0,
        inverted_residual_setting: Sequence[Sequence[int]] | None = None,
        round_nearest: int = 8,
        block: Maker | None = None,
        norm_layer: Maker | None = None,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        norm, block = norm_layer or nn.BatchNorm2d, block or InvertedResidual
        channels = rounded_width(32 * width_mult, round_nearest)
        self.features = nn.Sequential(_unit(3, channels, 3, 2, norm_layer=norm))
        for expansion, width, count, stride in inverted_residual_setting or _STAGES:
            outputs = rounded_width(width * width_mult, round_nearest)
            for step in [stride, *[1] * (count - 1)]:
                self.features.append(block(channels, outputs, step, expansion, norm))
                channels = outputs
        self.last_channel = rounded_width(1280 * max(width_mult, 1), round_nearest)
        self.features.append(_unit(channels, self.last_channel, 1, norm_layer=norm))
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(self.last_channel, num_classes)
        )
        redraw(self, Conv2d=he_by_outputs, Linear=small_normal)

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(F.adaptive_avg_pool2d(self.features(x), 1).flatten(1))


declare(globals(), "mobilenet_v2", MobileNetV2)
