"""Rotations, affine and perspective maps, and elastic deformation.

Each finds, for every pixel of the result, the place in the image that it comes from.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import borch
from borch._core import dtypes
from borch._core.dtypes import Array
from borch._core.tensor import Tensor, wrap
from borch.nn import functional as F
from borch.vision.transforms._arguments import (
    BILINEAR,
    NEAREST,
    Fill,
    Interpolation,
    Range,
    mode_name,
    pair,
    pillow_code,
    require,
)
from borch.vision.transforms._conversion import (
    any_image,
    in_float_batch,
    pil_to_tensor,
    pillow_color,
    to_pil_image,
)

Corners = Sequence[Sequence[int]]
_PILLOW_AFFINE, _PILLOW_PERSPECTIVE = 0, 2


def _sample(image: Tensor, grid: Tensor, mode: str, fill: Fill) -> Tensor:
    """Read the image at (height, width, 2) places, with x and y from -1 to 1."""
    message = f"Interpolation mode '{mode}' is unsupported with Tensor input"
    require(mode in ("nearest", "bilinear"), message)

    def compute(batch: Tensor) -> Tensor:
        places = grid.to(batch.dtype).expand(len(batch), -1, -1, -1)
        moved = F.grid_sample(batch, places, mode, align_corners=False)
        if fill is None:
            return moved
        color, channels = batch.new_tensor(fill).view(-1, 1, 1), batch.size(1)
        message = f"The number of elements in 'fill' cannot broadcast to match the number of channels of the image ({len(color)} != {channels})"
        require(len(color) in (1, channels), message)
        cover = F.grid_sample(borch.ones_like(batch[:1, :1]), places[:1], mode, align_corners=False)
        return moved * cover + (1 - cover) * color

    return in_float_batch(image, compute)


def _projected(image: Tensor, size: Sequence[int], centred: bool, rows: Any, scale: Any) -> Tensor:
    """Each pixel centre (x, y, 1) times the matrix `rows`, whose rows are divided by `scale`."""
    dtype: Any = np.float64 if image.dtype is dtypes.float64 else np.float32
    y, x = (np.arange(count, dtype=dtype) + (0.5 - centred * count / 2) for count in size)
    across, down, offset = np.array(rows, dtype).T / np.array(scale, dtype)
    # Not a matrix product: its rounding, which decides a place midway between two pixels, varies.
    return wrap(x[:, None] * across + y[:, None, None] * down + offset)


def _warp(image: Tensor, matrix: Array, size: Sequence[int], mode: str, fill: Fill) -> Tensor:
    half = [image.size(-1) / 2, image.size(-2) / 2]
    return _sample(image, _projected(image, size, True, matrix, half), mode, fill)


def _undoing(centre: Range, angle: float, shift: Range, scale: float, shear: Range) -> Array:
    """The 2x3 inverse of: shear, rotate and scale about `centre`, then shift."""
    turn, x, y = (math.radians(each) for each in (angle, *shear))
    cos, sin = math.cos(turn - y) / math.cos(y), math.sin(turn - y) / math.cos(y)
    lean = math.tan(x)
    linear = np.array([[math.cos(turn) - sin * lean, cos * lean + math.sin(turn)], [-sin, cos]])
    linear /= scale
    offset = (linear * -np.add(centre, shift)).sum(1) + centre
    return np.column_stack([linear, offset])


def _from_middle(image: Tensor, centre: Range | None) -> Range:
    if centre is None:
        return 0, 0
    return centre[0] - image.size(-1) / 2, centre[1] - image.size(-2) / 2


def _check_rotation(angle: float, centre: Range | None) -> None:
    require(isinstance(angle, int | float), "Argument angle should be int or float", TypeError)
    require(
        isinstance(centre, list | tuple | None), "Argument center should be a sequence", TypeError
    )


def _enclosing_size(matrix: Array, height: int, width: int) -> list[int]:
    half = np.array([width, height]) / 2
    corners = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) * half
    # Rounding keeps a corner that lies on a pixel's edge from adding a row or a column.
    moved = np.round(corners @ matrix[:, :2].T + matrix[:, 2] + half, 4)
    return [int(side) for side in np.ceil(moved.max(0)) - np.floor(moved.min(0))][::-1]


@any_image
def rotate(
    img: Any,
    angle: float,
    interpolation: Interpolation = NEAREST,
    expand: bool = False,
    center: Range | None = None,
    fill: Fill = None,
) -> Any:
    """Turn anticlockwise by `angle` degrees. With `expand` the result grows to hold the corners."""
    mode = mode_name(interpolation)
    _check_rotation(angle, center)
    if not isinstance(img, Tensor):
        return img.rotate(angle, pillow_code(mode), expand, center, None, pillow_color(fill, img))
    matrix, size = _undoing(_from_middle(img, center), -angle, (0, 0), 1, (0, 0)), img.shape[-2:]
    return _warp(img, matrix, _enclosing_size(matrix, *size) if expand else size, mode, fill)


@any_image
def affine(
    img: Any,
    angle: float,
    translate: Range,
    scale: float,
    shear: float | Range,
    interpolation: Interpolation = NEAREST,
    fill: Fill = None,
    center: Range | None = None,
) -> Any:
    """Shear and turn clockwise by degrees, scale, then shift by (x, y) pixels."""
    mode = mode_name(interpolation)
    _check_rotation(angle, center)
    require(
        isinstance(translate, list | tuple), "Argument translate should be a sequence", TypeError
    )
    require(len(translate) == 2, "Argument translate should be a sequence of length 2")
    require(scale > 0, "Argument scale should be positive")
    problem = f"Shear should be a sequence containing two values. Got {shear}"
    shears = pair(shear, problem) if isinstance(shear, Sequence) else (shear, 0)
    if isinstance(img, Tensor):
        matrix = _undoing(_from_middle(img, center), angle, translate, scale, shears)
        return _warp(img, matrix, img.shape[-2:], mode, fill)
    matrix = _undoing(center or (img.width / 2, img.height / 2), angle, translate, scale, shears)
    options = {"resample": pillow_code(mode), "fillcolor": pillow_color(fill, img)}
    return img.transform(img.size, _PILLOW_AFFINE, matrix.ravel().tolist(), **options)


def _homography(sources: Corners, targets: Corners) -> Array:
    """The 3x3 matrix, with 1 in its last place, that takes each target back to its source."""
    message = f"Please provide exactly four corners, got {len(sources)} startpoints and {len(targets)} endpoints."
    require(len(sources) == len(targets) == 4, message)
    equations = []
    for (u, v), (x, y) in zip(sources, targets, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    entries = np.linalg.lstsq(np.array(equations, float), np.ravel(sources), None)[0]
    return np.append(entries, 1).astype(np.float32).reshape(3, 3)


@any_image
def perspective(
    img: Any,
    startpoints: Corners,
    endpoints: Corners,
    interpolation: Interpolation = BILINEAR,
    fill: Fill = None,
) -> Any:
    """Move four (x, y) points to four others, keeping lines straight."""
    matrix, mode = _homography(startpoints, endpoints), mode_name(interpolation)
    if not isinstance(img, Tensor):
        options = {"resample": pillow_code(mode), "fillcolor": pillow_color(fill, img)}
        return img.transform(img.size, _PILLOW_PERSPECTIVE, matrix.ravel()[:8].tolist(), **options)
    points = _projected(img, img.shape[-2:], False, matrix, [img.size(-1) / 2, img.size(-2) / 2, 1])
    return _sample(img, points[..., :2] / points[..., 2:] - 1, mode, fill)


@any_image
def elastic_transform(
    img: Any, displacement: Tensor, interpolation: Interpolation = BILINEAR, fill: Fill = None
) -> Any:
    """Move each pixel by its own (x, y) offset, from a tensor of shape (1, height, width, 2)."""
    require(isinstance(displacement, Tensor), "Argument displacement should be a Tensor", TypeError)
    if not isinstance(img, Tensor):
        moved = elastic_transform(pil_to_tensor(img), displacement, interpolation, fill)
        return to_pil_image(moved, img.mode)
    shape = (1, *img.shape[-2:], 2)
    message = f"Argument displacement shape should be {shape}, but given {displacement.shape}"
    require(displacement.shape == shape, message)
    y, x = (borch.linspace((1 - count) / count, (count - 1) / count, count) for count in shape[1:3])
    still = borch.stack(borch.meshgrid(x, y, indexing="xy"), -1)
    return _sample(img, still + displacement, mode_name(interpolation), fill)
