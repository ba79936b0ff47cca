"""Padding layers."""

from __future__ import annotations

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.shapes import Ints
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn.modules.module import Module
from borch.nn.modules.utils import _ntuple, settings_repr

__all__ = [
    "CircularPad1d", "CircularPad2d", "CircularPad3d", "ConstantPad1d", "ConstantPad2d",
    "ConstantPad3d", "ReflectionPad1d", "ReflectionPad2d", "ReflectionPad3d", "ReplicationPad1d",
    "ReplicationPad2d", "ReplicationPad3d", "ZeroPad1d", "ZeroPad2d", "ZeroPad3d",
]  # fmt: skip
__getattr__ = module_getattr(__name__)


class _PadNd(Module):
    _rank: int
    _mode: str

    def __init__(self, padding: Ints) -> None:
        super().__init__()
        self.padding = _ntuple(2 * self._rank)(padding)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _CircularPadNd(_PadNd):
    _mode = "circular"

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim - self._rank not in (1, 2):
            message = (
                f"expected {self._rank + 1}D or {self._rank + 2}D input (got {input.ndim}D input)"
            )
            raise mistake(ValueError, message, "image.rank", shape=input.shape, spatial=self._rank)
        return super().forward(input)


class _ReflectionPadNd(_PadNd):
    _mode = "reflect"


class _ReplicationPadNd(_PadNd):
    _mode = "replicate"


class _ConstantPadNd(_PadNd):
    def __init__(self, padding: Ints, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, value=self.value)

    def extra_repr(self) -> str:
        return settings_repr(self, "padding value")


class _ZeroPadNd(_ConstantPadNd):
    def __init__(self, padding: Ints) -> None:
        super().__init__(padding, 0.0)

    extra_repr = _PadNd.extra_repr


class CircularPad1d(_CircularPadNd):
    """Pads (left, right) from the opposite side."""

    _rank = 1


class CircularPad2d(_CircularPadNd):
    """Pads (left, right, top, bottom) from the opposite side."""

    _rank = 2


class CircularPad3d(_CircularPadNd):
    """Pads (left, right, top, bottom, front, back) from the opposite side."""

    _rank = 3


class ReflectionPad1d(_ReflectionPadNd):
    """Pads (left, right) with a mirror image."""

    _rank = 1


class ReflectionPad2d(_ReflectionPadNd):
    """Pads (left, right, top, bottom) with a mirror image."""

    _rank = 2


class ReflectionPad3d(_ReflectionPadNd):
    """Pads (left, right, top, bottom, front, back) with a mirror image."""

    _rank = 3


class ReplicationPad1d(_ReplicationPadNd):
    """Pads (left, right) by repeating the edge."""

    _rank = 1


class ReplicationPad2d(_ReplicationPadNd):
    """Pads (left, right, top, bottom) by repeating the edge."""

    _rank = 2


class ReplicationPad3d(_ReplicationPadNd):
    """Pads (left, right, top, bottom, front, back) by repeating the edge."""

    _rank = 3


class ConstantPad1d(_ConstantPadNd):
    """Pads (left, right) with `value`."""

    _rank = 1


class ConstantPad2d(_ConstantPadNd):
    """Pads (left, right, top, bottom) with `value`."""

    _rank = 2


class ConstantPad3d(_ConstantPadNd):
    """Pads (left, right, top, bottom, front, back) with `value`."""

    _rank = 3


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    """Pads (left, right) with zeros."""


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    """Pads (left, right, top, bottom) with zeros."""


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    """Pads (left, right, top, bottom, front, back) with zeros."""
