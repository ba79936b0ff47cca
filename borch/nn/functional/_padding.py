"""Padding in every mode."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from borch._core.dtypes import refuse_half, require_kind
from borch._core.errors import mistake, unsupported
from borch._core.primitive import Primitive
from borch._core.public import namespaced
from borch._core.shapes import check_new_shape
from borch._core.tensor import Tensor
from borch._kernels.separable import AxisMap, cached_for_short_axes
from borch._ops.nn.images import has_elements_per_item, labelled, separable_op, wrong_rank
from borch._ops.nn.padding import constant_pad_nd, margins, padded_shape

__all__ = ["pad"]

_KERNEL_NAMES = {"reflect": "reflection", "replicate": "replication"}


@functools.cache
def _copying_op(mode: str, rank: int) -> Primitive:
    if mode == "circular":
        return separable_op("CopySlices", "CopySlices")
    name = f"{_KERNEL_NAMES[mode].title()}Pad{rank}DBackward"
    return separable_op(f"{name}0", f"{name}Backward0")


@cached_for_short_axes
def _copies(mode: str, size: int, before: int, after: int) -> AxisMap:
    """Where each element of a padded axis comes from."""
    places = np.arange(-before, size + after)
    if mode == "reflect":
        sources = size - 1 - abs(size - 1 - abs(places))
    elif mode == "replicate":
        sources = places.clip(0, size - 1)
    else:  # what is cropped takes no part in the circle
        first, stop = max(-before, 0), size - max(-after, 0)
        sources = (places - first) % max(stop - first, 1) + first
    return AxisMap(size, len(places), np.arange(len(places)), sources)


def _circular_problem(size: int, before: int, after: int) -> str | None:
    if max(before, after) > size:
        return "Padding value causes wrapping around more than once."
    if size + before + after < 0:
        return "Negative padding value is resulting in an empty dimension"
    if max(before, after) > size + min(before, after, 0):
        raise unsupported(
            "Circular padding by more than cropping leaves",
            "PyTorch's result is undefined.",
            "Crop first, and then pad.",
        )
    return None


def _size_problem(mode: str, shape: tuple[int, ...], pad: Sequence[int]) -> str | None:
    rank = len(pad) // 2
    for dim, (before, after) in zip(range(-1, -4, -1), margins(pad)[::-1], strict=False):
        if mode == "circular" and (problem := _circular_problem(shape[dim], before, after)):
            return problem
        if mode == "reflect" and max(before, after) >= shape[dim]:
            return (
                f"Argument #{2 - 2 * dim}: Padding size should be less than the corresponding input "
                f"dimension, but got: padding ({before}, {after}) at dimension {len(shape) + dim} "
                f"of input {list(shape)}"
            )
    padded = padded_shape(shape, pad)[-rank:]
    if mode != "circular" and max(padded) < 1:
        return (
            f"input ({labelled('{}: {}', 'DHW', shape[-rank:], ', ')}) is too small. "
            f"Calculated output {labelled('{}: {}', 'DHW', padded)}"
        )
    return None


def _pad_with_copies(input: Tensor, pad: Sequence[int], mode: str) -> Any:
    rank, shape = len(pad) // 2, input._array.shape
    if mode != "circular" and not has_elements_per_item(input, rank):
        message = (
            f"Expected {rank + 1}D or {rank + 2}D (batch mode) tensor with possibly 0 batch size "
            f"and other non-zero dimensions for input, but got: {list(shape)}"
        )
        raise wrong_rank(message, input, rank)
    if problem := _size_problem(mode, shape, pad):
        raise mistake(RuntimeError, problem, "pad.size", pad=tuple(pad), shape=shape, mode=mode)
    check_new_shape(padded_shape(shape, pad), input.dtype.itemsize)
    if mode == "circular":
        if input.requires_grad and rank > 1:
            refuse_half(input.dtype, "Differentiating circular padding")
        input = input.contiguous()
    else:
        require_kind(input.dtype, "ifc", f"{_KERNEL_NAMES[mode]}_pad{rank}d")
    pairs = zip(shape[-rank:], margins(pad), strict=True)
    return _copying_op(mode, rank)(input, [_copies(mode, n, *both) for n, both in pairs], ())


@namespaced()
def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Any:
    """Pad the last dimensions. `pad` is (left, right, top, bottom, ...), and negative amounts crop.

    mode: "constant" fills with `value`; "reflect", "replicate" and "circular" copy elements.
    """
    facts = {"pad": tuple(pad), "shape": input._array.shape, "mode": mode}
    if len(pad) % 2:
        raise mistake(RuntimeError, "Padding length must be divisible by 2", "pad.length", **facts)
    if len(pad) > 2 * input.ndim:
        message = (
            "Padding length should be less than or equal to two times the input dimension but got "
            f"padding length {len(pad)} and input of dimension {input.ndim}"
        )
        raise mistake(RuntimeError, message, "pad.length", **facts)
    if mode == "constant":
        return constant_pad_nd(input, pad, float(value) if value is not None else 0)
    if mode not in ("reflect", "replicate", "circular"):
        raise mistake(NotImplementedError, f"Unrecognised padding mode {mode}", "pad.mode", **facts)
    if value:
        message = f'Padding mode "{mode}" doesn\'t take in value argument'
        raise mistake(RuntimeError, message, "pad.mode", **facts)
    if len(pad) not in (2, 4, 6) or input.ndim - len(pad) // 2 not in (1, 2):
        message = f"Padding size {len(pad)} is not supported for {input.ndim}D input tensor."
        raise mistake(NotImplementedError, message, "pad.length", **facts)
    return _pad_with_copies(input, pad, mode)
