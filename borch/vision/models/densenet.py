"""Densely connected networks (Huang et al., 2016)."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

import borch
from borch import nn
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.vision.models._api import declare
from borch.vision.models._parts import redraw

__all__ = ["DenseNet"]


class _DenseLayer(nn.Module):
    def __init__(
        self, inputs: int, growth: int, width: int, drop_rate: float, recompute: bool
    ) -> None:
        super().__init__()
        self.norm1, self.relu1 = nn.BatchNorm2d(inputs), nn.ReLU(True)
        self.conv1 = nn.Conv2d(inputs, width, 1, bias=False)
        self.norm2, self.relu2 = nn.BatchNorm2d(width), nn.ReLU(True)
        self.conv2 = nn.Conv2d(width, growth, 3, padding=1, bias=False)
        self.drop_rate, self.memory_efficient = float(drop_rate), recompute

    def _narrowed(self, *earlier: Tensor) -> Tensor:
        return self.conv1(self.relu1(self.norm1(borch.cat(earlier, 1))))

    def forward(self, input: Tensor | list[Tensor]) -> Tensor:
        earlier = [input] if isinstance(input, Tensor) else input
        if self.memory_efficient and any(each.requires_grad for each in earlier):
            narrow = borch.utils.checkpoint.checkpoint(
                self._narrowed, *earlier, use_reentrant=False
            )
        else:
            narrow = self._narrowed(*earlier)
        return F.dropout(self.conv2(self.relu2(self.norm2(narrow))), self.drop_rate, self.training)


class _DenseBlock(nn.ModuleDict):
    def forward(self, init_features: Tensor) -> Tensor:
        outputs = [init_features]
        for layer in self.values():
            outputs.append(layer(outputs))
        return borch.cat(outputs, 1)


class _Transition(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm, self.relu = nn.BatchNorm2d(channels), nn.ReLU(True)
        self.conv, self.pool = nn.Conv2d(channels, channels // 2, 1, bias=False), nn.AvgPool2d(2, 2)


class DenseNet(nn.Module):
    """Blocks in which each layer sees all earlier ones, and adds `growth_rate` channels."""

    def __init__(
        self,
        growth_rate: int = 32,
        block_config: Sequence[int] = (6, 12, 24, 16),
        num_init_features: int = 64,
        bn_size: int = 4,
        drop_rate: float = 0,
        num_classes: int = 1000,
        memory_efficient: bool = False,
    ) -> None:
        super().__init__()
        self.features = features = nn.Sequential()
        channels, shared = (
            num_init_features,
            (growth_rate, bn_size * growth_rate, drop_rate, memory_efficient),
        )
        features.conv0, features.norm0 = (
            nn.Conv2d(3, channels, 7, 2, 3, bias=False),
            nn.BatchNorm2d(channels),
        )
        features.relu0, features.pool0 = nn.ReLU(True), nn.MaxPool2d(3, 2, 1)
        for number, depth in enumerate(block_config, 1):
            features.add_module(f"denseblock{number}", block := _DenseBlock())
            for layer in range(1, depth + 1):
                block[f"denselayer{layer}"] = _DenseLayer(channels, *shared)
                channels += growth_rate
            if number < len(block_config):
                features.add_module(f"transition{number}", _Transition(channels))
                channels //= 2
        features.norm5 = nn.BatchNorm2d(channels)
        self.classifier = nn.Linear(channels, num_classes)
        redraw(self, Conv2d=nn.init.kaiming_normal_)
        nn.init.zeros_(self.classifier.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(F.adaptive_avg_pool2d(self.features(x).relu_(), 1).flatten(1))


def _undotted(state: dict[str, Tensor], model: nn.Module) -> dict[str, Tensor]:
    """The published files date from when a child could be called "norm.1"."""
    return {re.sub(r"(norm|conv)\.([12])\.", r"\1\2.", key): state[key] for key in state}


for _layers, _growth, _depths in (
    (121, 32, (6, 12, 24, 16)),
    (161, 48, (6, 12, 36, 24)),
    (169, 32, (6, 12, 32, 32)),
    (201, 32, (6, 12, 48, 32)),
):
    _make = functools.partial(DenseNet, _growth, _depths, 2 * _growth)
    declare(globals(), f"densenet{_layers}", _make, adapted=_undotted)
