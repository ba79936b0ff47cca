"""SqueezeNet (Iandola et al., 2016)."""

from __future__ import annotations

import functools

import borch
from borch import nn
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.vision.models._api import declare
from borch.vision.models._parts import redraw, small_normal

__all__ = ["SqueezeNet"]

# The stem's channels and kernel size, and the fire modules that a pool comes before.
_VERSIONS = {"1_0": (96, 7, (0, 3, 7)), "1_1": (64, 3, (0, 2, 4))}


class Fire(nn.Module):
    """A narrowing 1x1 convolution that feeds a 1x1 and a 3x3 side by side."""

    def __init__(
        self, inplanes: int, squeeze_planes: int, expand1x1_planes: int, expand3x3_planes: int
    ) -> None:
        super().__init__()
        self.inplanes = inplanes
        self.squeeze, self.squeeze_activation = (
            nn.Conv2d(inplanes, squeeze_planes, 1),
            nn.ReLU(True),
        )
        self.expand1x1 = nn.Conv2d(squeeze_planes, expand1x1_planes, 1)
        self.expand1x1_activation = nn.ReLU(True)
        self.expand3x3 = nn.Conv2d(squeeze_planes, expand3x3_planes, 3, padding=1)
        self.expand3x3_activation = nn.ReLU(True)

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.squeeze_activation(self.squeeze(x))
        points = self.expand1x1_activation(self.expand1x1(narrow))
        return borch.cat([points, self.expand3x3_activation(self.expand3x3(narrow))], 1)


class SqueezeNet(nn.Module):
    """Eight fire modules, and a convolution in place of a linear layer."""

    def __init__(self, version: str = "1_0", num_classes: int = 1000, dropout: float = 0.5) -> None:
        super().__init__()
        if version not in _VERSIONS:
            raise mistake(
                ValueError, f"Unsupported SqueezeNet version {version}: 1_0 or 1_1 expected"
            )
        self.num_classes = num_classes
        channels, kernel, pooled = _VERSIONS[version]
        self.features = nn.Sequential(nn.Conv2d(3, channels, kernel, 2), nn.ReLU(True))
        for index in range(8):
            if index in pooled:
                self.features.append(nn.MaxPool2d(3, 2, ceil_mode=True))
            narrow = 16 * (index // 2 + 1)
            self.features.append(Fire(channels, narrow, 4 * narrow, 4 * narrow))
            channels = 8 * narrow
        scores = nn.Conv2d(channels, num_classes, 1)
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), scores, nn.ReLU(True), nn.AdaptiveAvgPool2d((1, 1))
        )
        redraw(self.features, Conv2d=nn.init.kaiming_uniform_)
        redraw(scores, Conv2d=small_normal)

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.features(x)).flatten(1)


for _version in _VERSIONS:
    declare(globals(), f"squeezenet{_version}", functools.partial(SqueezeNet, _version))
