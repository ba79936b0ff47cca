"""Residual networks (He et al., 2015), with their grouped and wide forms."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from borch import nn
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.vision.models._api import declare
from borch.vision.models._parts import he_by_outputs, redraw
from borch.vision.ops.misc import Maker

__all__ = ["ResNet"]


def conv3x3(
    in_planes: int, out_planes: int, stride: int = 1, groups: int = 1, dilation: int = 1
) -> nn.Conv2d:
    """A 3x3 convolution without bias that keeps the size at stride 1."""
    return nn.Conv2d(in_planes, out_planes, 3, stride, dilation, dilation, groups, bias=False)


def conv1x1(in_planes: int, out_planes: int, stride: int = 1) -> nn.Conv2d:
    """A 1x1 convolution without bias."""
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


def _rejoin(block: nn.Module, branch: Tensor, x: Tensor) -> Tensor:
    return block.relu(branch.add_(x if block.downsample is None else block.downsample(x)))


class BasicBlock(nn.Module):
    """Two 3x3 convolutions, added to the input."""

    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Maker | None = None,
    ) -> None:
        super().__init__()
        if (groups, base_width) != (1, 64):
            raise mistake(ValueError, "BasicBlock only supports groups=1 and base_width=64")
        if dilation > 1:
            raise mistake(NotImplementedError, "Dilation > 1 not supported in BasicBlock")
        norm = norm_layer or nn.BatchNorm2d
        self.conv1, self.bn1 = conv3x3(inplanes, planes, stride), norm(planes)
        self.relu = nn.ReLU(inplace=True)
        self.conv2, self.bn2 = conv3x3(planes, planes), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.relu(self.bn1(self.conv1(x)))
        return _rejoin(self, self.bn2(self.conv2(hidden)), x)


class Bottleneck(nn.Module):
    """A 3x3 convolution between a narrowing and a widening 1x1, added to the input."""

    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Maker | None = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2d
        narrow, wide = planes * base_width // 64 * groups, planes * self.expansion
        self.conv1, self.bn1 = conv1x1(inplanes, narrow), norm(narrow)
        self.conv2, self.bn2 = conv3x3(narrow, narrow, stride, groups, dilation), norm(narrow)
        self.conv3, self.bn3 = conv1x1(narrow, wide), norm(wide)
        self.relu = nn.ReLU(inplace=True)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.relu(self.bn1(self.conv1(x)))
        hidden = self.relu(self.bn2(self.conv2(hidden)))
        return _rejoin(self, self.bn3(self.conv3(hidden)), x)


class ResNet(nn.Module):
    """A stem, four stages of `layers[i]` blocks, and the linear layer `fc`."""

    def __init__(
        self,
        block: Any,
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: Maker | None = None,
    ) -> None:
        super().__init__()
        dilated = (
            (False,) * 3 if replace_stride_with_dilation is None else replace_stride_with_dilation
        )
        if len(dilated) != 3:
            message = (
                f"replace_stride_with_dilation should be None or a 3-element tuple, got {dilated}"
            )
            raise mistake(ValueError, message)
        self._norm_layer = norm_layer or nn.BatchNorm2d
        self.inplanes, self.dilation, self.groups, self.base_width = 64, 1, groups, width_per_group
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), self._norm_layer(64)
        self.relu, self.maxpool = nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        for index, dilate in enumerate((False, *dilated)):
            stage = self._make_layer(block, 64 << index, layers[index], 2 if index else 1, dilate)
            self.add_module(f"layer{index + 1}", stage)
        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(self.inplanes, num_classes)
        redraw(self, Conv2d=he_by_outputs)
        for each in self.modules() if zero_init_residual else ():
            if isinstance(each, BasicBlock | Bottleneck):
                last = each.bn3 if isinstance(each, Bottleneck) else each.bn2
                if last.weight is not None:
                    nn.init.zeros_(last.weight)

    def _make_layer(
        self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        """The next stage. Subclasses call it by this name."""
        stage, outputs, norm = nn.Sequential(), planes * block.expansion, self._norm_layer
        step, growth = (1, stride) if dilate else (stride, 1)
        for _ in range(max(blocks, 1)):
            shortcut = None
            if (step, self.inplanes) != (1, outputs):
                shortcut = nn.Sequential(conv1x1(self.inplanes, outputs, step), norm(outputs))
            shape = self.groups, self.base_width, self.dilation
            stage.append(block(self.inplanes, planes, step, shortcut, *shape, norm))
            self.inplanes, self.dilation, step, growth = outputs, self.dilation * growth, 1, 1
        return stage

    def _forward_impl(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))

    def forward(self, x: Tensor) -> Tensor:
        return self._forward_impl(x)


for _name, _block, _layers, _groups, _width in (
    ("resnet18", BasicBlock, (2, 2, 2, 2), 1, 64),
    ("resnet34", BasicBlock, (3, 4, 6, 3), 1, 64),
    ("resnet50", Bottleneck, (3, 4, 6, 3), 1, 64),
    ("resnet101", Bottleneck, (3, 4, 23, 3), 1, 64),
    ("resnet152", Bottleneck, (3, 8, 36, 3), 1, 64),
    ("resnext50_32x4d", Bottleneck, (3, 4, 6, 3), 32, 4),
    ("resnext101_32x8d", Bottleneck, (3, 4, 23, 3), 32, 8),
    ("resnext101_64x4d", Bottleneck, (3, 4, 23, 3), 64, 4),
    ("wide_resnet50_2", Bottleneck, (3, 4, 6, 3), 1, 128),
    ("wide_resnet101_2", Bottleneck, (3, 4, 23, 3), 1, 128),
):
    _make = functools.partial(ResNet, _block, _layers, groups=_groups, width_per_group=_width)
    declare(globals(), _name, _make)
