"""Convolution layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.public import Public
from borch._core.shapes import Ints, Shape
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn.modules._naming import copy_init_into
from borch.nn.modules.lazy import LazyModuleMixin
from borch.nn.modules.linear import add_weight_and_bias, draw_weight_and_bias
from borch.nn.modules.module import Module
from borch.nn.modules.utils import _ntuple, _reverse_repeat_tuple
from borch.nn.parameter import UninitializedParameter

__all__ = [
    "Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d",
    "LazyConv1d", "LazyConv2d", "LazyConv3d", "LazyConvTranspose1d", "LazyConvTranspose2d",
    "LazyConvTranspose3d",
]  # fmt: skip
__getattr__ = module_getattr(__name__)


_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


def _check_groups(groups: int, **channels: int) -> None:
    if groups <= 0:
        raise mistake(ValueError, "groups must be a positive integer", "conv.groups", groups=groups)
    for name, count in channels.items():
        if count % groups:
            message = f"{name} must be divisible by groups"
            raise mistake(ValueError, message, "conv.groups", groups=groups, **channels)


def _check_padding(padding: Shape | str, stride: Shape, mode: str) -> None:
    if isinstance(padding, str) and padding not in ("same", "valid"):
        problem = f"Invalid padding string {padding!r}, should be one of {{'valid', 'same'}}"
    elif padding == "same" and set(stride) != {1}:
        problem = "padding='same' is not supported for strided convolutions"
    elif mode not in _PADDING_MODES:
        listed = ", ".join(map(repr, _PADDING_MODES))
        problem = f"padding_mode must be one of {{{listed}}}, but got padding_mode='{mode}'"
    else:
        return
    raise mistake(ValueError, problem, "conv.padding", padding=padding, stride=stride)


def _pad_argument(padding: Shape | str, kernel: Shape, dilation: Shape) -> Sequence[int]:
    """The layer's padding as `F.pad` takes it."""
    if not isinstance(padding, str):
        return _reverse_repeat_tuple(padding, 2)
    totals = [d * (k - 1) * (padding == "same") for k, d in zip(kernel, dilation, strict=False)]
    return [side for total in totals[::-1] for side in (total // 2, total - total // 2)]


class _ConvNd(Module):
    weight: Any
    bias: Any
    _rank: int
    _function: Public

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Shape,
        stride: Shape,
        padding: Any,
        dilation: Shape,
        transposed: bool,
        output_padding: Shape,
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        _check_groups(groups, in_channels=in_channels, out_channels=out_channels)
        _check_padding(padding, stride, padding_mode)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.dilation, self.transposed, self.output_padding = dilation, transposed, output_padding
        self.groups, self.padding_mode = groups, padding_mode
        self._reversed_padding_repeated_twice = _pad_argument(padding, kernel_size, dilation)
        self._create_parameters(bias, device=device, dtype=dtype)

    def _weight_shape(self) -> Shape:
        whole, grouped = (self.out_channels, self.in_channels)[:: -1 if self.transposed else 1]
        return (whole, grouped // self.groups, *self.kernel_size)

    def _create_parameters(self, bias: bool, **options: Any) -> None:
        add_weight_and_bias(self, self._weight_shape(), self.out_channels, bias, **options)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw weight and bias uniformly within `1 / sqrt(size of a filter)` of zero."""
        draw_weight_and_bias(self.weight, self.bias)

    def extra_repr(self) -> str:
        shown = {"kernel_size": self.kernel_size, "stride": self.stride}
        for name, default in (("padding", 0), ("dilation", 1), ("output_padding", 0)):
            if any(each != default for each in getattr(self, name)):
                shown[name] = getattr(self, name)
        rest = (
            ("groups", self.groups, 1),
            ("bias", self.bias is not None, True),
            ("padding_mode", self.padding_mode, "zeros"),
        )
        changed = shown | {name: value for name, value, default in rest if value != default}
        listed = ", ".join(f"{name}={value}" for name, value in changed.items())
        return f"{self.in_channels}, {self.out_channels}, {listed}"


class _ConvForwardNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        each = _ntuple(self._rank)
        super().__init__(
            in_channels, out_channels, each(kernel_size), each(stride),
            padding if isinstance(padding, str) else each(padding), each(dilation), False, each(0),
            groups, bias, padding_mode, device, dtype,
        )  # fmt: skip

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            padding = 0
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
        return self._function(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class _ConvTransposeNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Ints = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if padding_mode != "zeros":
            message = f'Only "zeros" padding mode is supported for {type(self).__name__}'
            raise mistake(ValueError, message, "conv.padding", padding=padding, stride=stride)
        each = _ntuple(self._rank)
        super().__init__(
            in_channels, out_channels, each(kernel_size), each(stride), each(padding),
            each(dilation), True, each(output_padding), groups, bias, padding_mode, device, dtype,
        )  # fmt: skip

    def _padding_to_reach(self, input: Tensor, output_size: Sequence[int]) -> list[int]:
        """The output padding with which the result has `output_size`."""
        rank = self._rank
        if len(output_size) not in (rank, input.ndim):
            message = (
                f"ConvTranspose{rank}D: for {input.ndim}D input, output_size must have {rank} or "
                f"{input.ndim} elements (got {len(output_size)})"
            )
            raise mistake(ValueError, message)
        wanted, settings = output_size[-rank:], (self.kernel_size, self.padding, self.dilation)
        axes = zip(input.shape[-rank:], self.stride, *settings, strict=False)
        least = [(n - 1) * s - 2 * p + d * (k - 1) + 1 for n, s, k, p, d in axes]
        most = [size + s - 1 for size, s in zip(least, self.stride, strict=False)]
        if not all(a <= size <= b for a, size, b in zip(least, wanted, most, strict=False)):
            message = (
                f"requested an output size of {wanted}, but valid sizes range from {least} to "
                f"{most} (for an input of {input.shape[2:]})"
            )
            raise mistake(ValueError, message, "conv.output_size", least=least, most=most)
        return [size - low for size, low in zip(wanted, least, strict=False)]

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra: Sequence[int] = self.output_padding
        if output_size is not None:
            extra = self._padding_to_reach(input, output_size)
        settings = self.stride, self.padding, extra, self.groups, self.dilation
        return self._function(input, self.weight, self.bias, *settings)


class Conv1d(_ConvForwardNd):
    """Slides learnt filters over ([batch,] in_channels, length)."""

    _rank, _function = 1, staticmethod(F.conv1d)


class Conv2d(_ConvForwardNd):
    """Slides learnt filters over ([batch,] in_channels, height, width)."""

    _rank, _function = 2, staticmethod(F.conv2d)


class Conv3d(_ConvForwardNd):
    """Slides learnt filters over ([batch,] in_channels, depth, height, width)."""

    _rank, _function = 3, staticmethod(F.conv3d)


class ConvTranspose1d(_ConvTransposeNd):
    """Enlarges ([batch,] in_channels, length): each element adds a learnt filter."""

    _rank, _function = 1, staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_ConvTransposeNd):
    """Enlarges ([batch,] in_channels, height, width): each element adds a learnt filter."""

    _rank, _function = 2, staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_ConvTransposeNd):
    """Enlarges ([batch,] in_channels, depth, height, width): each element adds a learnt filter."""

    _rank, _function = 3, staticmethod(F.conv_transpose3d)


class _LazyConvXdMixin(LazyModuleMixin):
    def __init__(self, out_channels: int, kernel_size: Ints, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, out_channels, kernel_size, *args, **kwargs)

    def _create_parameters(self: Any, bias: bool, **options: Any) -> None:
        self.weight = UninitializedParameter(**options)
        self.register_parameter("bias", UninitializedParameter(**options) if bias else None)

    def reset_parameters(self: Any) -> None:
        if self.in_channels and not self.has_uninitialized_params():
            _ConvNd.reset_parameters(self)

    def initialize_parameters(self: Any, input: Tensor, *args: Any, **kwargs: Any) -> None:
        if not self.has_uninitialized_params():
            return
        if input.ndim - self._rank not in (1, 2):
            message = (
                f"Expected {self._rank + 1}D (unbatched) or {self._rank + 2}D (batched) input to "
                f"{type(self).__name__}, but got input of size: {input.shape}"
            )
            raise mistake(RuntimeError, message, "conv.rank", shape=input.shape, spatial=self._rank)
        self.in_channels = input.shape[-self._rank - 1]
        _check_groups(self.groups, in_channels=self.in_channels)
        self.weight.materialize(self._weight_shape())
        if self.bias is not None:
            self.bias.materialize((self.out_channels,))
        self.reset_parameters()


class LazyConv1d(_LazyConvXdMixin, Conv1d):
    """A Conv1d without the `in_channels` argument, which it takes from its first input."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConvXdMixin, Conv2d):
    """A Conv2d without the `in_channels` argument, which it takes from its first input."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConvXdMixin, Conv3d):
    """A Conv3d without the `in_channels` argument, which it takes from its first input."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvXdMixin, ConvTranspose1d):
    """A ConvTranspose1d without `in_channels`, which it takes from its first input."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvXdMixin, ConvTranspose2d):
    """A ConvTranspose2d without `in_channels`, which it takes from its first input."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvXdMixin, ConvTranspose3d):
    """A ConvTranspose3d without `in_channels`, which it takes from its first input."""

    cls_to_become = ConvTranspose3d


copy_init_into(Conv1d, Conv2d, Conv3d, ConvTranspose1d, ConvTranspose2d, ConvTranspose3d)
copy_init_into(LazyConv1d, LazyConv2d, LazyConv3d)
copy_init_into(LazyConvTranspose1d, LazyConvTranspose2d, LazyConvTranspose3d)
