"""VGG (Simonyan and Zisserman, 2014)."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from borch import nn
from borch._core.absent import module_getattr
from borch.vision.models._api import declare
from borch.vision.models._parts import Classifier, he_by_outputs, redraw, small_normal

__all__ = ["VGG"]
__getattr__ = module_getattr(__name__)

_WIDTHS = (64, 128, 256, 512, 512)
# The number of convolutions of each width.
_DEPTHS = {11: (1, 1, 2, 2, 2), 13: (2, 2, 2, 2, 2), 16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}


class VGG(Classifier):
    """The given convolutions and three linear layers."""

    def __init__(
        self,
        features: nn.Module,
        num_classes: int = 1000,
        init_weights: bool = True,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        self.features, self.avgpool = features, nn.AdaptiveAvgPool2d((7, 7))
        self.classifier = nn.Sequential()
        for inputs in (512 * 7 * 7, 4096):
            self.classifier.extend([nn.Linear(inputs, 4096), nn.ReLU(True), nn.Dropout(dropout)])
        self.classifier.append(nn.Linear(4096, num_classes))
        if init_weights:
            redraw(self, Conv2d=he_by_outputs, Linear=small_normal)


def make_layers(cfg: Sequence[int | str], batch_norm: bool = False) -> nn.Sequential:
    """A 3x3 convolution for each number of channels in `cfg`, and a pool for each "M"."""
    layers, channels = nn.Sequential(), 3
    for step in cfg:
        if isinstance(step, str):
            layers.append(nn.MaxPool2d(2, 2))
            continue
        norm = [nn.BatchNorm2d(step)] if batch_norm else []
        layers.extend([nn.Conv2d(channels, step, 3, padding=1), *norm, nn.ReLU(True)])
        channels = step
    return layers


def _make(depths: Sequence[int], batch_norm: bool, **options: Any) -> VGG:
    steps: list[int | str] = []
    for width, depth in zip(_WIDTHS, depths, strict=True):
        steps += [*[width] * depth, "M"]
    return VGG(make_layers(steps, batch_norm), **options)


for _layers, _depths in _DEPTHS.items():
    for _suffix in ("", "_bn"):
        declare(
            globals(),
            f"vgg{_layers}{_suffix}",
            functools.partial(_make, _depths, bool(_suffix)),
            implied=lambda weights: {"init_weights": False},
        )
