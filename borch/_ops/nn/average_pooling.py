"""Average pooling, with fixed or adaptive windows."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.dtypes import Array
from borch._core.primitive import Primitive
from borch._core.public import function
from borch._core.shapes import Ints, Shape
from borch._core.tensor import Tensor
from borch._kernels.separable import AxisMap, SlidingSums, cached_for_short_axes
from borch._ops.nn.images import per_axis, separable_op
from borch._ops.nn.max_pooling import adaptive_ranges, pooled_order
from borch._ops.nn.pooling_checks import (
    Settings,
    bad_argument,
    check_adaptive,
    check_line,
    checked_window,
    planar_settings,
)

_MOST_REPEATS = 8


@functools.cache
def _averaging_op(name: str) -> Primitive:
    return separable_op(
        f"{name}Backward0", f"{name}BackwardBackward0", widen=name != "AdaptiveAvgPool3D"
    )


@cached_for_short_axes
def _sliding_sums(
    count: int, size: int, kernel: int, stride: int, pad: int
) -> tuple[AxisMap | SlidingSums, Array, Array]:
    """The windows' sums along one axis, and their lengths with and without the padding."""
    starts = np.arange(count) * stride - pad
    stops = np.minimum(starts + kernel, size + pad)
    inside = starts.clip(0), stops.clip(None, size)
    lengths = stops - starts, inside[1] - inside[0]
    if kernel * count > _MOST_REPEATS * size:
        return SlidingSums.of_windows(size, count, kernel, stride, pad), *lengths
    return AxisMap.of_ranges(size, *inside), *lengths


@cached_for_short_axes
def _adaptive_sums(size: int, count: int) -> AxisMap:
    return AxisMap.of_ranges(size, *adaptive_ranges(size, count))


def avg_pool(
    input: Tensor,
    rank: int,
    settings: Settings,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Any:
    """Average over 2-d or 3-d windows."""
    window, count = checked_window(f"avg_pool{rank}d", input, rank, settings, ceil_mode)
    if divisor == 0:
        raise bad_argument("divisor must be not zero", "divisor_override", divisor)
    if input.dtype is not dtypes.int64:
        kinds = "" if rank == 3 and dtypes.is_half(input.dtype) else "f"
        dtypes.require_kind(
            input.dtype, kinds, "avg_pool3d_out_frame" if rank == 3 else "avg_pool2d"
        )
    size = input._array.shape[-rank:]
    sums, padded, unpadded = zip(*map(_sliding_sums, count, size, *window[:3]), strict=True)
    lengths = padded if count_include_pad else unpadded
    return _averaging_op(f"AvgPool{rank}D")(
        pooled_order(input, rank), sums, [divisor or functools.reduce(np.multiply.outer, lengths)]
    )


def adaptive_avg_pool(input: Tensor, rank: int, count: Shape) -> Any:
    """Average over the 2-d or 3-d windows that give a result of the size `count`."""
    name = f"adaptive_avg_pool{rank}d"
    if len(count) != rank:
        raise bad_argument(f"{name}: output_size must be {rank}", "output_size", count)
    if min(count) < 0:
        message = (
            f"{name}: elements of output_size must be greater than or equal to 0 "
            f"but received {{{', '.join(map(str, count))}}}"
        )
        raise bad_argument(message, "output_size", count)
    if count == (1,) * rank:
        return input.mean(tuple(range(-1, -rank - 1, -1)), True)
    check_adaptive(name, input, count)
    dtypes.require_kind(input.dtype, "f", f"{name}_cpu" if rank == 3 else name)
    sums = list(map(_adaptive_sums, input._array.shape[-rank:], count))
    step = _averaging_op(f"AdaptiveAvgPool{rank}D")
    return step(pooled_order(input, rank), sums, np.ix_(*[each.tallies for each in sums]))


@function()
def avg_pool1d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Any:
    """The average of each window along the last dimension."""
    settings = planar_settings("avg_pool1d", input, (kernel_size, stride, padding, 1))
    row = input.unsqueeze(-2)
    return avg_pool(row, 2, settings, ceil_mode, count_include_pad, None).squeeze(-2)


@function()
def adaptive_avg_pool1d(input: Tensor, output_size: Ints) -> Any:
    """The averages of `output_size` windows that cover the last dimension."""
    count = per_axis(output_size, 1)
    check_line("adaptive_avg_pool1d", input, output_size=count)
    return adaptive_avg_pool(input.unsqueeze(-2), 2, (1, *count)).squeeze(-2)
