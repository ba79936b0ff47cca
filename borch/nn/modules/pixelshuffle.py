"""Layers that trade channels against resolution."""

from __future__ import annotations

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn.modules.module import Module

__all__ = ["PixelShuffle", "PixelUnshuffle"]
__getattr__ = module_getattr(__name__)


class PixelShuffle(Module):
    """Turns (..., C * r * r, H, W) into (..., C, H * r, W * r)."""

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)

    def extra_repr(self) -> str:
        return f"upscale_factor={self.upscale_factor}"


class PixelUnshuffle(Module):
    """Turns (..., C, H * r, W * r) into (..., C * r * r, H, W)."""

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_unshuffle(input, self.downscale_factor)

    def extra_repr(self) -> str:
        return f"downscale_factor={self.downscale_factor}"
