"""What PyTorch demands of a convolution's arguments, in the order in which it looks."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from borch._core import dtypes
from borch._core.errors import mistake
from borch._core.shapes import Ints, Shape, check_new_shape
from borch._core.tensor import Tensor
from borch._kernels.patches import Window
from borch._ops.nn.images import labelled, per_axis

_AXES = ("depth", "height", "width")


def _bad_argument(message: str, parameter: str, value: object) -> RuntimeError:
    return mistake(RuntimeError, message, "conv.argument", parameter=parameter, value=value)


def _crossed(sizes: Sequence[int]) -> str:
    return " x ".join(map(str, sizes))


def check_weight_rank(weight: Shape, groups: int) -> None:
    if len(weight) < 3:
        message = "weight should have at least three dimensions"
        raise mistake(RuntimeError, message, "conv.weight", weight=weight, groups=groups)
    if groups < 1:
        raise _bad_argument("non-positive groups is not supported", "groups", groups)


def _expanded(name: str, value: Ints, rank: int, weight_rank: int) -> Shape:
    given = per_axis(value, rank) if isinstance(value, int) else tuple(value)
    if len(given) not in (1, weight_rank):
        message = (
            f"expected {name} to be a single integer value or a list of {weight_rank} values to "
            f"match the convolution dimensions, but got {name}={list(given)}"
        )
        raise _bad_argument(message, name, value)
    return per_axis(given, weight_rank)


def _check_channels(
    shape: Shape, weight: Shape, bias: Shape | None, groups: int, transposed: bool
) -> None:
    problem = None
    if len(shape) != len(weight):
        problem = (
            f"Expected {len(weight)}-dimensional input for {len(weight)}-dimensional weight "
            f"{list(weight)}, but got {len(shape)}-dimensional input of size {list(shape)} instead"
        )
    elif weight[0] < groups or weight[0] % groups:
        need, found = "at least", f"{list(weight)}"
        if weight[0] >= groups:
            need, found = "divisible by", f"[{found}]"
        problem = (
            f"Given groups={groups}, expected weight to be {need} {groups} at dimension 0, "
            f"but got weight of size {found} instead"
        )
    if problem:
        raise mistake(RuntimeError, problem, "conv.weight", weight=weight, groups=groups)
    takes, gives = (weight[1] * groups, weight[0])[:: -1 if transposed else 1]
    subject = f"weight of size {list(weight)}"
    if shape[1] != takes:
        message = (
            f"Given {'transposed=1' if transposed else f'groups={groups}'}, {subject}, expected "
            f"input{list(shape)} to have {takes} channels, but got {shape[1]} channels instead"
        )
        facts = {"expected": takes, "found": shape[1], "shape": shape, "weight": weight}
        raise mistake(RuntimeError, message, "conv.channels", spatial=len(shape) - 2, **facts)
    if bias not in (None, (gives,)):
        message = (
            f"Given {'transposed=1, ' if transposed else ''}{subject}, expected bias to be "
            f"1-dimensional with {gives} elements, but got bias of size {list(bias or ())} instead"
        )
        raise mistake(RuntimeError, message, "conv.bias", expected=gives, bias=bias)


def _as_planar(values: Shape, filler: int) -> Shape:
    """PyTorch runs a 1-d convolution as a 2-d one, and some of its errors show that."""
    return (filler, *values) if len(values) == 1 else values


def _convolved_size(size: Shape, window: Window) -> Shape:
    count = window.places(size)
    if min(count) < 1:
        padded = [n + 2 * p for n, p in zip(size, window.padding, strict=True)]
        message = (
            f"Calculated padded input size per channel: ({_crossed(padded)}). Kernel size: "
            f"({_crossed(window.reach())}). Kernel size can't be greater than actual input size"
        )
        raise mistake(RuntimeError, message, "conv.too_small", shape=size, **window._asdict())
    return count


def _spread_size(size: Shape, window: Window, extra: Shape) -> Shape:
    axes = list(zip(window.axes(size), extra, strict=True))
    if any(more >= max(s, d) for (_, _, s, _, d), more in axes):
        listed = [
            labelled(f"{name}_{{}}: {{}}", _AXES, _as_planar(values, filler))
            for name, values, filler in (
                ("output_padding", extra, 0),
                ("stride", window.stride, 1),
                ("dilation", window.dilation, 1),
            )
        ]
        message = "output padding must be smaller than either stride or dilation, but got "
        raise _bad_argument(message + " ".join(listed), "output_padding", extra)
    spread = tuple([(n - 1) * s - 2 * p + d * (k - 1) + 1 + more for (n, k, s, p, d), more in axes])
    if min(spread) < 1:
        message = (
            f"Given input size per channel: ({_crossed(_as_planar(size, 1))}). Calculated output "
            f"size per channel: ({_crossed(_as_planar(spread, 1))}). Output size is too small"
        )
        raise mistake(RuntimeError, message, "conv.too_small", shape=size, **window._asdict())
    return spread


@functools.lru_cache(maxsize=256)
def checked_geometry(
    shapes: tuple[Shape, Shape, Shape | None],
    rank: int,
    settings: tuple[Ints, Ints, Ints, Ints],
    groups: int,
    transposed: bool,
) -> tuple[Window, Shape]:
    """The window and the result's spatial size.

    shapes: of the batched input, the weight and the bias.
    settings: stride, padding, dilation and output padding, where an int stands for `rank` of them.
    """
    shape, weight, bias = shapes
    check_weight_rank(weight, groups)
    names = ("stride", "padding", "dilation", "output_padding")
    stride, padding, dilation, extra = (
        _expanded(name, value, rank, len(weight) - 2)
        for name, value in zip(names, settings, strict=True)
    )
    for name, values, least, problem in (
        ("padding", padding, 0, "negative padding is not supported"),
        ("output_padding", extra, 0, "negative output_padding is not supported"),
        ("stride", stride, 1, "non-positive stride is not supported"),
        ("dilation", dilation, 0, "dilation should be greater than zero"),
    ):
        if min(values) < least:
            raise _bad_argument(problem, name, values)
    _check_channels(shape, weight, bias, groups, transposed)
    window = Window(weight[2:], stride, padding, dilation)
    if 0 in dilation:
        message = f"dilation should be greater than zero, but got {list(_as_planar(dilation, 1))}"
        raise _bad_argument(message, "dilation", dilation)
    size = shape[2:]
    result = _spread_size(size, window, extra) if transposed else _convolved_size(size, window)
    if 0 in size and 0 not in shape[:2]:
        message = "Only zero batch or zero channel inputs are supported, but got input shape: "
        raise mistake(RuntimeError, f"{message}{list(shape)}", "conv.empty", shape=shape)
    if 0 in window.kernel:
        listed = labelled("kernel_{}: {}", _AXES, _as_planar(window.kernel, 1))
        message = f"kernel size should be greater than zero, but got {listed}"
        raise _bad_argument(message, "kernel_size", window.kernel)
    check_new_shape((shape[0], weight[1] * groups if transposed else weight[0], *result), 8)
    return window, result


def check_dtypes(
    input: Tensor, weight: Tensor, bias: Tensor | None, window: Window, transposed: bool
) -> None:
    dtype, problem, other = input.dtype, None, weight.dtype
    if bias is not None and bias.dtype is not dtype:
        other = bias.dtype
        problem = f"Input type ({dtype.c_name}) and bias type ({other.c_name}) should be the same"
    elif other is not dtype and dtype is dtypes.float32 and len(input) > 1:
        problem = (
            f"Input type ({input.type()}) and weight type ({weight.type()}) should be the same or "
            "input should be a MKLDNN tensor and weight is a dense tensor"
        )
    elif other is not dtype:
        problem = f"expected scalar type {dtype.title} but found {other.title}"
    if problem:
        raise mistake(RuntimeError, problem, "dtype.mismatch", dtypes=(dtype.name, other.name))
    if dtype.category >= dtypes.FLOATING or dtype is dtypes.int64:
        return
    rank = max(len(window.kernel), 2)
    if transposed:
        dtypes.require_kind(dtype, "fc", f"slow_conv_transpose{rank}d_out_cpu")
    if max(window.dilation) > 1:
        dtypes.require_kind(dtype, "fc", "slow_conv_dilated<>")
    dtypes.require_kind(dtype, "ifc", "slow_conv2d_cpu" if rank == 2 else "compute_columns3d")
