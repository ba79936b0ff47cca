"""Convolution and transposed convolution in one to three dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from borch._core.errors import mistake, warn
from borch._core.public import Public, function
from borch._core.shapes import Ints, Shape
from borch._core.tensor import Tensor
from borch._ops.nn.convolution_checks import check_dtypes, check_weight_rank, checked_geometry
from borch._ops.nn.convolution_steps import convolve, convolve_transposed
from borch._ops.nn.images import per_axis
from borch._ops.nn.padding import pad_constant


def _convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    rank: int,
    settings: tuple[Ints, Ints, Ints, Ints],
    groups: int,
    transposed: bool,
) -> Any:
    shapes = input._array.shape, weight._array.shape, None if bias is None else bias._array.shape
    window, size = checked_geometry(shapes, rank, settings, groups, transposed)
    check_dtypes(input, weight, bias, window, transposed)
    step = convolve_transposed if transposed else convolve
    result = step(input, weight, bias, window, groups, size)
    return result if shapes[0][1] else result[:, :0]  # no channels in, none out


def _batched(name: str, input: Tensor, rank: int) -> Any:
    if input._array.ndim == rank + 2:
        return input
    if input.ndim != rank + 1:
        message = (
            f"Expected {rank + 1}D (unbatched) or {rank + 2}D (batched) input to {name}, "
            f"but got input of size: {list(input.shape)}"
        )
        raise mistake(RuntimeError, message, "conv.rank", shape=input._array.shape, spatial=rank)
    return input.unsqueeze(0)


def _same_problem(shape: Shape, weight: Shape, stride: Shape, dilation: Shape) -> str | None:
    rank = len(weight) - 2
    if len(shape) != len(weight):
        return (
            f"Expected {len(weight)}-dimensional input for {len(weight)}-dimensional weight"
            f"{list(weight)}, but got {len(shape)}-dimensional input of size {list(shape)} instead"
        )
    for name, values in (("stride", stride), ("dilation", dilation)):
        if len(values) != rank:
            return f"{name} cannot broadcast to {rank} dimensions"
    return (
        None if set(stride) == {1} else "padding='same' is not supported for strided convolutions"
    )


def _named_padding(
    name: str, input: Tensor, weight: Shape, stride: Ints, dilation: Ints, groups: int
) -> tuple[Tensor, Ints]:
    """Turn "valid" or "same" into even padding, and an input that has any odd remainder."""
    if name == "valid":
        return input, 0
    problem: str | None = f"Invalid padding string: '{name}'"
    if name == "same":
        check_weight_rank(weight, groups)
        stride, dilation = per_axis(stride, input.ndim - 2), per_axis(dilation, input.ndim - 2)
        problem = _same_problem(input.shape, weight, stride, dilation)
    if problem:
        raise mistake(RuntimeError, problem, "conv.padding", padding=name, stride=stride)
    totals = [d * (k - 1) for k, d in zip(weight[2:], per_axis(dilation, 1), strict=True)]
    if any(total % 2 for total in totals):
        message = (
            "Using padding='same' with even kernel lengths and odd dilation may require a "
            "zero-padded copy of the input be created"
        )
        warn(message, once=True)
        input = pad_constant(input, tuple([n for t in totals[::-1] for n in (0, t % 2)]), 0)
    return input, tuple([total // 2 for total in totals])


def _declare(rank: int, axes: str) -> tuple[Public, Public]:
    name, transposed_name = f"conv{rank}d", f"conv_transpose{rank}d"

    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
    ) -> Any:
        batch = _batched(name, input, rank)
        if isinstance(padding, str):
            batch, padding = _named_padding(padding, batch, weight.shape, stride, dilation, groups)
        settings = stride, padding, dilation, 0
        result = _convolution(batch, weight, bias, rank, settings, groups, False)
        return result if input._array.ndim > rank + 1 else result.squeeze(0)

    def conv_transpose(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        dilation: Ints = 1,
    ) -> Any:
        batch = _batched(transposed_name, input, rank)
        settings = stride, padding, dilation, output_padding
        result = _convolution(batch, weight, bias, rank, settings, groups, True)
        return result if batch is input else result.squeeze(0)

    conv.__doc__ = (
        f"Slide the filters in `weight`, (out, in / groups, {axes}), over ([batch,] in, {axes})."
    )
    conv_transpose.__doc__ = (
        f"Let each element of ([batch,] in, {axes}) add its filter from `weight`, "
        f"(in, out / groups, {axes}), to the result."
    )
    publish = function(name=name, overloaded="always"), function(name=transposed_name)
    return publish[0](conv), publish[1](conv_transpose)


conv1d, conv_transpose1d = _declare(1, "length")
conv2d, conv_transpose2d = _declare(2, "height, width")
conv3d, conv_transpose3d = _declare(3, "depth, height, width")


@function()
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> Any:
    """A convolution or a transposed one, of a batch, with every setting spelt out."""
    if weight.ndim > 5:
        raise mistake(RuntimeError, "unsupported ConvNd parameters")
    settings = stride, padding, dilation, output_padding
    return _convolution(input, weight, bias, 1, settings, groups, transposed)


@function(grad_fn="ConvTbcBackward0")
def conv_tbc(input: Tensor, weight: Tensor, bias: Tensor, pad: int = 0) -> Any:
    """A 1-d convolution of (time, batch, in) with a weight of (kernel, in, out)."""
    for wrong, problem in (
        (input.ndim != 3, "Input must have 3 dims: time, batch, in_channel"),
        (weight.ndim != 3, "Weight tensor must have 3 dims: kernel_width, in_channels, out_channels."),
        (bias.ndim != 1, "Bias must be 1-D"),
    ):  # fmt: skip
        if wrong:
            raise mistake(RuntimeError, problem)
    result = conv1d(input.permute(1, 2, 0), weight.permute(2, 1, 0), bias, 1, pad)
    return result.permute(2, 0, 1).contiguous()
