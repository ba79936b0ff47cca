"""Transforms as functions, with every parameter given and nothing random."""

# ruff: noqa: F401

from __future__ import annotations

import functools
from typing import Any

from borch._core import dtypes
from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.vision.transforms import _coloring, _framing
from borch.vision.transforms._arguments import Fill, InterpolationMode, Size, require
from borch.vision.transforms._coloring import (
    adjust_brightness,
    adjust_contrast,
    adjust_gamma,
    adjust_hue,
    adjust_saturation,
    adjust_sharpness,
    erase,
    gaussian_blur,
    to_grayscale,
)
from borch.vision.transforms._conversion import (
    F,
    convert_image_dtype,
    get_dimensions,
    get_image_num_channels,
    get_image_size,
    normalize,
    pil_to_tensor,
    to_pil_image,
    to_tensor,
)
from borch.vision.transforms._framing import (
    center_crop,
    crop,
    five_crop,
    hflip,
    resize,
    resized_crop,
    ten_crop,
    vflip,
)
from borch.vision.transforms._warping import affine, elastic_transform, perspective, rotate

__getattr__ = module_getattr(__name__)
InterpolationMode.__module__ = __name__


def _narrowed(function: F, *, bytes_only: bool = False) -> Any:
    """Reject the tensors that only v2 takes."""

    @functools.wraps(function)
    def checked(img: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(img, Tensor):
            message = f"Input image tensor should have at least 3 dimensions, but found {img.ndim}"
            require(img.ndim >= 3, message, TypeError)
            message = f"Only torch.uint8 image tensors are supported, but found {img.dtype}"
            require(not bytes_only or img.dtype is dtypes.uint8, message, TypeError)
            _coloring.is_colored(img)
        return function(img, *args, **kwargs)

    checked.__module__ = __name__
    return checked


autocontrast = _narrowed(_coloring.autocontrast)
equalize = _narrowed(_coloring.equalize, bytes_only=True)
invert = _narrowed(_coloring.invert)
posterize = _narrowed(_coloring.posterize, bytes_only=True)
rgb_to_grayscale = _narrowed(_coloring.rgb_to_grayscale)
solarize = _narrowed(_coloring.solarize)


def pad(img: Any, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> Any:
    """Add a margin: the same all round, (across, down), or (left, top, right, bottom).

    fill: a number, or for a PIL image a colour.
    padding_mode: "constant", "edge", "reflect" or "symmetric".
    """
    fits = isinstance(fill, int | float | None) or not isinstance(img, Tensor)
    require(fits, "Got inappropriate fill arg", TypeError)
    return _framing.pad(img, padding, fill, padding_mode)
