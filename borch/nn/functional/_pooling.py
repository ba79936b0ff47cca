"""Pooling: the largest element, the average or the norm of each window."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from borch._core.errors import mistake, type_name
from borch._core.public import Public, namespaced
from borch._core.shapes import Ints, Shape
from borch._core.tensor import Tensor
from borch._ops.nn.average_pooling import (
    adaptive_avg_pool,
    adaptive_avg_pool1d,
    avg_pool,
    avg_pool1d,
)
from borch._ops.nn.images import per_axis
from borch._ops.nn.max_pooling import adaptive_max_pool, max_pool
from borch.nn.functional._fractional_pooling import declare_fractional_max_pool
from borch.nn.functional._unpooling import declare_max_unpool

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d",
    "adaptive_max_pool1d", "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d", "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d", "adaptive_max_pool3d_with_indices",
    "avg_pool1d", "avg_pool2d", "avg_pool3d",
    "fractional_max_pool2d", "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d", "fractional_max_pool3d_with_indices",
    "lp_pool1d", "lp_pool2d", "lp_pool3d",
    "max_pool1d", "max_pool1d_with_indices",
    "max_pool2d", "max_pool2d_with_indices",
    "max_pool3d", "max_pool3d_with_indices",
    "max_unpool1d", "max_unpool2d", "max_unpool3d",
]  # fmt: skip

_SUFFIXES = ("", "_with_indices")


def _declare_max_pool(rank: int, suffix: str) -> Public:
    def pool(
        input: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        dilation: Ints = 1,
        ceil_mode: bool = False,
        return_indices: object = False,
    ) -> Any:
        """The largest element of each window, and on request its index within its channel."""
        locate = bool(suffix or return_indices)
        both = max_pool(input, rank, (kernel_size, stride, padding, dilation), ceil_mode, locate)
        return both if locate else both[0]

    return namespaced(name=f"max_pool{rank}d{suffix}")(pool)


def _declare_avg_pool(rank: int) -> Public:
    def pool(
        input: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Any:
        """The average of each window, or its sum divided by `divisor_override`."""
        settings = kernel_size, stride, padding, 1
        return avg_pool(input, rank, settings, ceil_mode, count_include_pad, divisor_override)

    return namespaced(name=f"avg_pool{rank}d")(pool)


def _output_size(name: str, input: Tensor, rank: int, wanted: Any) -> Shape:
    """Read an adaptive pooling's size, in which None keeps the input's."""
    listed = isinstance(wanted, Sequence) and not isinstance(wanted, str)
    if listed and rank > 1:
        if input.ndim <= len(wanted):
            message = f"Input dimension should be at least {len(wanted) + 1}"
            raise mistake(ValueError, message, "image.rank", shape=input.shape, spatial=rank)
        own = input._array.shape[input.ndim - len(wanted) :]
        wanted = [size if each is None else each for each, size in zip(wanted, own, strict=True)]
    try:
        return tuple([each.__index__() for each in (wanted if listed else [wanted] * rank)])
    except (AttributeError, TypeError):
        found = type_name(wanted)
        message = (
            f"{name}(): argument 'output_size' (position 2) must be tuple of ints, not {found}"
        )
        facts = {"parameter": "output_size", "expected": "tuple of ints", "found": found}
        raise mistake(TypeError, message, "argument.type", **facts) from None


def _declare_adaptive_max_pool(rank: int, suffix: str) -> Public:
    name = f"adaptive_max_pool{rank}d"

    def pool(input: Tensor, output_size: Any, return_indices: object = False) -> Any:
        """The largest elements of the windows that give a result of `output_size`."""
        locate = bool(suffix or return_indices)
        both = adaptive_max_pool(input, rank, _output_size(name, input, rank, output_size), locate)
        return both if locate else both[0]

    return namespaced(name=name + suffix)(pool)


def _declare_adaptive_avg_pool(rank: int) -> Public:
    name = f"adaptive_avg_pool{rank}d"

    def pool(input: Tensor, output_size: Any) -> Any:
        """The averages of the windows that give a result of `output_size`."""
        return adaptive_avg_pool(input, rank, _output_size(name, input, rank, output_size))

    return namespaced(name=name)(pool)


def _declare_lp_pool(rank: int, average: Public, largest: Public) -> Public:
    def pool(
        input: Tensor,
        norm_type: Any,
        kernel_size: Ints,
        stride: Ints | None = None,
        ceil_mode: bool = False,
    ) -> Any:
        """The root of each window's sum of powers, with `norm_type` as the exponent."""
        if norm_type == math.inf:
            return largest(input.abs(), kernel_size, stride, 0, 1, ceil_mode)
        if norm_type == -math.inf:
            return -largest(-input.abs(), kernel_size, stride, 0, 1, ceil_mode)
        mean = average(input**norm_type, kernel_size, stride, 0, ceil_mode)
        # Equal to `mean`, but it stops the root's infinite gradient at zero.
        guarded = mean.sign() * mean.abs().relu()
        return (guarded * math.prod(per_axis(kernel_size, rank))) ** (1.0 / norm_type)

    return namespaced(name=f"lp_pool{rank}d")(pool)


def _both(declare: Any, rank: int) -> list[Public]:
    return [declare(rank, suffix) for suffix in _SUFFIXES]


max_pool1d, max_pool1d_with_indices = _both(_declare_max_pool, 1)
max_pool2d, max_pool2d_with_indices = _both(_declare_max_pool, 2)
max_pool3d, max_pool3d_with_indices = _both(_declare_max_pool, 3)
adaptive_max_pool1d, adaptive_max_pool1d_with_indices = _both(_declare_adaptive_max_pool, 1)
adaptive_max_pool2d, adaptive_max_pool2d_with_indices = _both(_declare_adaptive_max_pool, 2)
adaptive_max_pool3d, adaptive_max_pool3d_with_indices = _both(_declare_adaptive_max_pool, 3)
fractional_max_pool2d, fractional_max_pool2d_with_indices = _both(declare_fractional_max_pool, 2)
fractional_max_pool3d, fractional_max_pool3d_with_indices = _both(declare_fractional_max_pool, 3)
max_unpool1d, max_unpool2d, max_unpool3d = map(declare_max_unpool, (1, 2, 3))
avg_pool2d, avg_pool3d = map(_declare_avg_pool, (2, 3))
adaptive_avg_pool2d, adaptive_avg_pool3d = map(_declare_adaptive_avg_pool, (2, 3))
lp_pool1d = _declare_lp_pool(1, avg_pool1d, max_pool1d)
lp_pool2d = _declare_lp_pool(2, avg_pool2d, max_pool2d)
lp_pool3d = _declare_lp_pool(3, avg_pool3d, max_pool3d)
