"""EfficientNet B0 to B7 (Tan and Le, 2019)."""

from __future__ import annotations

import functools
import math

from borch import nn
from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.vision.models._api import declare
from borch.vision.models._parts import Classifier, he_by_outputs, redraw, rounded_width
from borch.vision.ops import Conv2dNormActivation, SqueezeExcitation, StochasticDepth
from borch.vision.ops.misc import Maker

__all__ = ["EfficientNet"]
__getattr__ = module_getattr(__name__)

# B0's stages: expansion, kernel size, first stride, output channels, number of blocks.
_STAGES = (
    (1, 3, 1, 16, 1), (6, 3, 2, 24, 2), (6, 5, 2, 40, 2), (6, 3, 2, 80, 3),
    (6, 5, 1, 112, 3), (6, 5, 2, 192, 4), (6, 3, 1, 320, 1),
)  # fmt: skip
# For B0 to B7: the factors of width and depth, and the dropout.
_SCALES = (
    (1.0, 1.0, 0.2), (1.0, 1.1, 0.2), (1.1, 1.2, 0.3), (1.2, 1.4, 0.3),
    (1.4, 1.8, 0.4), (1.6, 2.2, 0.4), (1.8, 2.6, 0.5), (2.0, 3.1, 0.5),
)  # fmt: skip

_unit = functools.partial(Conv2dNormActivation, activation_layer=nn.SiLU)


class MBConv(nn.Module):
    """Widens, filters each channel by itself, gates the channels, and narrows again."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        expansion: int,
        kernel: int,
        stride: int,
        drop: float,
        norm: Maker,
    ) -> None:
        super().__init__()
        wide = inputs * expansion
        self.block = nn.Sequential(
            *([_unit(inputs, wide, 1, norm_layer=norm)] if expansion > 1 else []),
            _unit(wide, wide, kernel, stride, groups=wide, norm_layer=norm),
            SqueezeExcitation(wide, inputs // 4, functools.partial(nn.SiLU, inplace=True)),
            _unit(wide, outputs, 1, norm_layer=norm, activation_layer=None),
        )
        self.stochastic_depth = StochasticDepth(drop, "row")
        self.out_channels, self.use_res_connect = outputs, (stride, inputs) == (1, outputs)

    def forward(self, input: Tensor) -> Tensor:
        branch = self.block(input)
        return self.stochastic_depth(branch) + input if self.use_res_connect else branch


class EfficientNet(Classifier):
    """What `efficientnet_b0` and its siblings build: B0, scaled in width and depth."""

    def __init__(
        self,
        width_mult: float,
        depth_mult: float,
        *,
        dropout: float,
        stochastic_depth_prob: float = 0.2,
        num_classes: int = 1000,
        norm_layer: Maker | None = None,
    ) -> None:
        super().__init__()
        norm, channels = norm_layer or nn.BatchNorm2d, rounded_width(32 * width_mult)
        counts = [math.ceil(stage[-1] * depth_mult) for stage in _STAGES]
        drops = (stochastic_depth_prob * index / sum(counts) for index in range(sum(counts)))
        self.features = nn.Sequential(_unit(3, channels, 3, 2, norm_layer=norm))
        for (expansion, kernel, stride, width, _), count in zip(_STAGES, counts, strict=True):
            self.features.append(stage := nn.Sequential())
            outputs = rounded_width(width * width_mult)
            for step in [stride, *[1] * (count - 1)]:
                stage.append(MBConv(channels, outputs, expansion, kernel, step, next(drops), norm))
                channels = outputs
        self.features.append(_unit(channels, 4 * channels, 1, norm_layer=norm))
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.classifier = nn.Sequential(
            nn.Dropout(dropout, True), nn.Linear(4 * channels, num_classes)
        )
        bound = 1 / math.sqrt(num_classes)
        redraw(self, Conv2d=he_by_outputs, Linear=lambda w: nn.init.uniform_(w, -bound, bound))


for _number, (_width, _depth, _dropout) in enumerate(_SCALES):
    _norm = functools.partial(nn.BatchNorm2d, eps=0.001, momentum=0.01) if _number >= 5 else None
    _make = functools.partial(EfficientNet, _width, _depth, dropout=_dropout, norm_layer=_norm)
    declare(globals(), f"efficientnet_b{_number}", _make)
