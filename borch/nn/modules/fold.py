"""Layers that turn patches into columns and back."""

from __future__ import annotations

from borch._core.absent import module_getattr
from borch._core.shapes import Ints
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn.modules.module import Module
from borch.nn.modules.utils import settings_repr

__all__ = ["Fold", "Unfold"]
__getattr__ = module_getattr(__name__)


class Fold(Module):
    """Puts columns back as the patches of an image, and sums where they overlap."""

    def __init__(
        self,
        output_size: Ints,
        kernel_size: Ints,
        dilation: Ints = 1,
        padding: Ints = 0,
        stride: Ints = 1,
    ) -> None:
        super().__init__()
        self.output_size, self.kernel_size = output_size, kernel_size
        self.dilation, self.padding, self.stride = dilation, padding, stride

    def forward(self, input: Tensor) -> Tensor:
        window = self.kernel_size, self.dilation, self.padding, self.stride
        return F.fold(input, self.output_size, *window)

    def extra_repr(self) -> str:
        return settings_repr(self, "output_size kernel_size dilation padding stride")


class Unfold(Module):
    """Copies each patch of an image into a column."""

    def __init__(
        self, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
    ) -> None:
        super().__init__()
        self.kernel_size, self.dilation = kernel_size, dilation
        self.padding, self.stride = padding, stride

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)

    def extra_repr(self) -> str:
        return settings_repr(self, "kernel_size dilation padding stride")
