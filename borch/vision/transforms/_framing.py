"""Resizing, padding, cropping and flipping."""

from __future__ import annotations

from typing import Any

import numpy as np

import borch
from borch._core import dtypes
from borch._core.errors import warn
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.vision._picture import Picture, is_pil, needs_pillow, picture_of
from borch.vision.transforms._arguments import (
    BILINEAR,
    Fill,
    Interpolation,
    Size,
    margins,
    mode_name,
    pair,
    pillow_code,
    require,
)
from borch.vision.transforms._conversion import (
    any_image,
    get_dimensions,
    in_float_batch,
    pillow_color,
)


def resized_size(image: Any, size: Size | None, max_size: int | None) -> list[int]:
    """The new height and width. One number is the shorter side, and the longer keeps the ratio."""
    _, height, width = get_dimensions(image)
    sizes = [size] if isinstance(size, int) else size
    short, long = sorted((height, width))
    if sizes is not None and len(sizes) != 1:
        message = f"Size must be an int or a 1 or 2 element tuple/list, not a {len(sizes)} element tuple/list"
        require(len(sizes) == 2, message)
        message = (
            "max_size should only be passed if size specifies the length of the smaller edge, "
            "i.e. size should be an int or a sequence of length 1 in torchscript mode."
        )
        require(max_size is None, message)
        return list(sizes)
    if sizes is None:
        require(
            max_size, f"max_size must be an integer when size is None, but got {max_size} instead."
        )
    else:
        short, long = sizes[0], int(sizes[0] * long / short)
        message = f"max_size = {max_size} must be strictly greater than the requested size for the smaller edge size = {sizes}"
        require(max_size is None or max_size > short, message)
    if max_size is not None and (sizes is None or long > max_size):
        short, long = int(max_size * short / long), max_size
    return [long, short] if width <= height else [short, long]


def _nearest_as_pillow(old: int, new: int) -> Any:
    """Pillow adds up the steps, and their rounding decides a place between two pixels."""
    return np.cumsum([old / new / 2, *[old / new] * (new - 1)]).astype(int)


def resample(image: Any, size: list[int], mode: str, antialias: object, in_bytes: bool) -> Any:
    """Resize to exactly `size`. in_bytes: compute a uint8 tensor in fixed point, as Pillow does."""
    if get_dimensions(image)[1:] == size:
        return image
    if not isinstance(image, Tensor) and antialias is False:
        warn(
            "Anti-alias option is always applied for PIL Image input. Argument antialias is ignored."
        )
    if is_pil(image):
        return image.resize((size[1], size[0]), pillow_code(mode))
    if isinstance(image, Picture):
        if mode in ("box", "hamming"):
            raise needs_pillow(f"Resizing in {mode} mode")
        if mode.startswith("nearest"):
            rows, columns = map(_nearest_as_pillow, image.pixels.shape, size)
            return Picture(image.pixels[rows][:, columns])
        return any_image(resample)(image, size, mode, True, True)
    smooth = mode in ("bilinear", "bicubic") or (in_bytes and mode == "lanczos")

    def compute(batch: Tensor) -> Tensor:
        return F.interpolate(batch, size, mode=mode, antialias=bool(smooth and antialias))

    if in_bytes and image.dtype is dtypes.uint8:
        return compute(image.reshape(-1, *image.shape[-3:])).reshape(*image.shape[:-2], *size)
    return in_float_batch(image, compute)


def resize(
    img: Any,
    size: Size,
    interpolation: Interpolation = BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Resize to (height, width), or so that the shorter side has the length `size`."""
    mode, target = mode_name(interpolation), resized_size(img, size, max_size)
    if isinstance(img, Tensor) and img.ndim == 2 and list(img.shape) != target:
        return F.interpolate(img[None], target)  # fails as in torchvision, which needs channels
    return resample(img, target, mode, antialias, in_bytes=False)


def _pad_pil(image: Any, sides: tuple[int, int, int, int], fill: Fill, mode: str) -> Any:
    from PIL import ImageOps

    if mode == "constant":
        return ImageOps.expand(image, sides, pillow_color(fill, image))
    left, top, right, bottom = (max(side, 0) for side in sides)
    pixels = np.asarray(ImageOps.expand(image, tuple(min(side, 0) for side in sides)))
    widths = [(top, bottom), (left, right), (0, 0)][: pixels.ndim]
    padded = picture_of(np.pad(pixels, widths, mode))  # type: ignore[call-overload]
    if image.mode == "P":
        padded.putpalette(image.getpalette())
    return padded


@any_image
def pad(img: Any, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> Any:
    """Add a margin: the same all round, (across, down), or (left, top, right, bottom).

    padding_mode: "constant", "edge", "reflect" or "symmetric".
    """
    left, top, right, bottom = sides = margins(padding, padding_mode)
    if not isinstance(img, Tensor):
        return _pad_pil(img, sides, fill, padding_mode)
    amounts = [left, right, top, bottom]
    if padding_mode == "symmetric":
        img = F.pad(img, [min(side, 0) for side in amounts])
        for dim, ends in ((-2, (top, bottom)), (-1, (left, right))):
            order = np.pad(np.arange(img.size(dim)), np.maximum(ends, 0), "symmetric")
            img = img.index_select(dim, borch.as_tensor(order, dtype=dtypes.int64))
        return img
    if padding_mode != "constant":
        mode = "replicate" if padding_mode == "edge" else padding_mode
        return in_float_batch(img, lambda batch: F.pad(batch, amounts, mode))
    if not isinstance(fill, list | tuple):
        return F.pad(img, amounts, value=fill)
    inside = F.pad(img.new_ones(img.shape[-2:], dtype=dtypes.bool_), amounts)
    return F.pad(img, amounts).where(inside, borch.tensor(fill).to(img.dtype).view(-1, 1, 1))


@any_image
def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """Cut out a rectangle. What lies outside the image is black."""
    bottom, right = top + height, left + width
    if not isinstance(img, Tensor):
        return img.crop((left, top, right, bottom))
    outside = [max(each, 0) for each in (-left, right - img.size(-1), -top, bottom - img.size(-2))]
    if any(outside):
        return crop(F.pad(img, outside), max(top, 0), max(left, 0), height, width).contiguous()
    return img[..., top:bottom, left:right]


def center_crop(img: Any, output_size: Size) -> Any:
    """Cut out the middle. What lies outside the image is black."""
    size = pair(output_size)
    spare = [old - new for old, new in zip(get_dimensions(img)[1:], size, strict=True)]
    top, left = (round(each / 2) if each > 0 else int(each / 2) for each in spare)
    return crop(img, top, left, size[0], size[1])


def resized_crop(
    img: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Size,
    interpolation: Interpolation = BILINEAR,
    antialias: bool | None = True,
) -> Any:
    """Cut out a rectangle and resize it."""
    return resize(crop(img, top, left, height, width), size, interpolation, None, antialias)


@any_image
def hflip(img: Any) -> Any:
    """Swap left and right."""
    return img.flip(-1) if isinstance(img, Tensor) else img.transpose(0)


@any_image
def vflip(img: Any) -> Any:
    """Swap top and bottom."""
    return img.flip(-2) if isinstance(img, Tensor) else img.transpose(1)


def five_crop(img: Any, size: Size) -> tuple[Any, ...]:
    """Cut out the top left, top right, bottom left and bottom right corners, and the middle."""
    _, height, width = get_dimensions(img)
    down, across = pair(size)
    message = f"Requested crop size {pair(size)} is bigger than input size {(height, width)}"
    require(down <= height and across <= width, message)
    corners = [(top, left) for top in (0, height - down) for left in (0, width - across)]
    return (*(crop(img, *corner, down, across) for corner in corners), center_crop(img, size))


def ten_crop(img: Any, size: Size, vertical_flip: bool = False) -> tuple[Any, ...]:
    """Return the five crops of the image, then those of its mirror image."""
    return five_crop(img, size) + five_crop((vflip if vertical_flip else hflip)(img), size)
