"""Pooling layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.public import Public
from borch._core.shapes import Ints
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn.modules.module import Module
from borch.nn.modules.utils import _ntuple, _single, settings_repr

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d", "AdaptiveMaxPool3d", "AvgPool1d", "AvgPool2d", "AvgPool3d",
    "FractionalMaxPool2d", "FractionalMaxPool3d", "LPPool1d", "LPPool2d", "LPPool3d", "MaxPool1d",
    "MaxPool2d", "MaxPool3d", "MaxUnpool1d", "MaxUnpool2d", "MaxUnpool3d",
]  # fmt: skip
__getattr__ = module_getattr(__name__)


class _Pooling(Module):
    """A layer that calls `_function` with the attributes in `_arguments`, and prints `_shown`."""

    _function: Public
    _arguments: str
    _shown: str

    def forward(self, input: Tensor) -> Any:
        return self._function(input, *[getattr(self, name) for name in self._arguments.split()])

    def extra_repr(self) -> str:
        return settings_repr(self, self._shown)


class _MaxPoolNd(_Pooling):
    _shown = "kernel_size stride padding dilation ceil_mode"
    _arguments = f"{_shown} return_indices"

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        dilation: Ints = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation = padding, dilation
        self.return_indices, self.ceil_mode = return_indices, ceil_mode


class MaxPool1d(_MaxPoolNd):
    """The largest element of each window over ([batch,] channels, length)."""

    _function = staticmethod(F.max_pool1d)


class MaxPool2d(_MaxPoolNd):
    """The largest element of each window over ([batch,] channels, height, width)."""

    _function = staticmethod(F.max_pool2d)


class MaxPool3d(_MaxPoolNd):
    """The largest element of each window over ([batch,] channels, depth, height, width)."""

    _function = staticmethod(F.max_pool3d)


class _MaxUnpoolNd(Module):
    _rank: int
    _function: Public

    def __init__(self, kernel_size: Ints, stride: Ints | None = None, padding: Ints = 0) -> None:
        super().__init__()
        settings = kernel_size, kernel_size if stride is None else stride, padding
        self.kernel_size, self.stride, self.padding = map(_ntuple(self._rank), settings)

    def forward(
        self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Tensor:
        settings = self.kernel_size, self.stride, self.padding
        return self._function(input, indices, *settings, output_size)

    def extra_repr(self) -> str:
        return settings_repr(self, "kernel_size stride padding")


class MaxUnpool1d(_MaxUnpoolNd):
    """Puts a MaxPool1d's maxima back at their indices, among zeros."""

    _rank, _function = 1, staticmethod(F.max_unpool1d)


class MaxUnpool2d(_MaxUnpoolNd):
    """Puts a MaxPool2d's maxima back at their indices, among zeros."""

    _rank, _function = 2, staticmethod(F.max_unpool2d)


class MaxUnpool3d(_MaxUnpoolNd):
    """Puts a MaxPool3d's maxima back at their indices, among zeros."""

    _rank, _function = 3, staticmethod(F.max_unpool3d)


class _AvgPoolNd(_Pooling):
    _shown = "kernel_size stride padding"
    _arguments = f"{_shown} ceil_mode count_include_pad divisor_override"

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.ceil_mode = padding, ceil_mode
        self.count_include_pad, self.divisor_override = count_include_pad, divisor_override


class AvgPool1d(_AvgPoolNd):
    """The average of each window over ([batch,] channels, length)."""

    _function = staticmethod(F.avg_pool1d)
    _arguments = _AvgPoolNd._arguments.removesuffix(" divisor_override")

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        steps = None if stride is None else _single(stride)
        super().__init__(
            _single(kernel_size), steps, _single(padding), ceil_mode, count_include_pad
        )
        del self.divisor_override


class AvgPool2d(_AvgPoolNd):
    """The average of each window over ([batch,] channels, height, width)."""

    _function = staticmethod(F.avg_pool2d)


class AvgPool3d(_AvgPoolNd):
    """The average of each window over ([batch,] channels, depth, height, width)."""

    _function = staticmethod(F.avg_pool3d)


class _FractionalMaxPoolNd(_Pooling):
    _rank: int
    _shown = ""
    _arguments = "kernel_size output_size output_ratio return_indices _random_samples"

    def __init__(
        self,
        kernel_size: Ints,
        output_size: Ints | None = None,
        output_ratio: Sequence[float] | float | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        each, problem = _ntuple(self._rank), None
        self.kernel_size, self.return_indices = each(kernel_size), return_indices
        self.register_buffer("_random_samples", _random_samples)
        self.output_size = None if output_size is None else each(output_size)
        self.output_ratio = None if output_ratio is None else each(output_ratio)
        if self._rank == 3 and min(self.kernel_size) < 1:
            problem = f"kernel_size must be greater than 0, but got {kernel_size}"
        elif output_size is None and output_ratio is None:
            name = f"FractionalMaxPool{self._rank}d"
            problem = f"{name} requires specifying either an output size, or a pooling ratio"
        elif output_size is not None and output_ratio is not None:
            problem = "only one of output_size and output_ratio may be specified"
        elif not all(0 < ratio < 1 for ratio in self.output_ratio or ()):
            problem = f"output_ratio must be between 0 and 1 (got {output_ratio})"
        if problem:
            raise mistake(ValueError, problem)


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    """The maxima of randomly spaced windows over ([batch,] channels, height, width)."""

    _rank, _function = 2, staticmethod(F.fractional_max_pool2d)


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    """The maxima of randomly spaced windows over ([batch,] channels, depth, height, width)."""

    _rank, _function = 3, staticmethod(F.fractional_max_pool3d)


class _LPPoolNd(_Pooling):
    _shown = "norm_type kernel_size stride ceil_mode"

    def __init__(
        self,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.norm_type, self.kernel_size = norm_type, kernel_size
        self.stride, self.ceil_mode = stride, ceil_mode

    def forward(self, input: Tensor) -> Tensor:
        settings = self.kernel_size, self.stride, self.ceil_mode
        return self._function(input, float(self.norm_type), *settings)


class LPPool1d(_LPPoolNd):
    """The norm of each window over ([batch,] channels, length)."""

    _function = staticmethod(F.lp_pool1d)


class LPPool2d(_LPPoolNd):
    """The norm of each window over ([batch,] channels, height, width)."""

    _function = staticmethod(F.lp_pool2d)


class LPPool3d(_LPPoolNd):
    """The norm of each window over ([batch,] channels, depth, height, width)."""

    _function = staticmethod(F.lp_pool3d)


class _AdaptiveMaxPoolNd(_Pooling):
    _arguments, _shown = "output_size return_indices", "output_size"

    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """Brings any (length) to `output_size` by taking maxima."""

    _function = staticmethod(F.adaptive_max_pool1d)


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """Brings any (height, width) to `output_size` by taking maxima."""

    _function = staticmethod(F.adaptive_max_pool2d)


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """Brings any (depth, height, width) to `output_size` by taking maxima."""

    _function = staticmethod(F.adaptive_max_pool3d)


class _AdaptiveAvgPoolNd(_Pooling):
    _arguments = _shown = "output_size"

    def __init__(self, output_size: Any) -> None:
        super().__init__()
        self.output_size = output_size


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """Brings any (length) to `output_size` by averaging."""

    _function = staticmethod(F.adaptive_avg_pool1d)


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """Brings any (height, width) to `output_size` by averaging."""

    _function = staticmethod(F.adaptive_avg_pool2d)


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """Brings any (depth, height, width) to `output_size` by averaging."""

    _function = staticmethod(F.adaptive_avg_pool3d)
