"""Changes to the values of pixels. Pillow does the work for its own images, as in torchvision."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

import borch
from borch._core import dtypes
from borch._core.dtypes import Array
from borch._core.tensor import Tensor, wrap
from borch.nn import functional as F
from borch.vision._picture import is_picture
from borch.vision.transforms._arguments import Range, Size, pair, require
from borch.vision.transforms._conversion import (
    any_image,
    convert_image_dtype,
    full_scale,
    get_image_num_channels,
    in_float_batch,
    pil_to_tensor,
    to_pil_image,
    wrong_kind,
)


def _pillow_op(name: str, image: Any, *args: Any) -> Any:
    return getattr(importlib.import_module("PIL.ImageOps"), name)(image, *args)


def _enhanced(quality: str, image: Any, factor: float) -> Any:
    return getattr(importlib.import_module("PIL.ImageEnhance"), quality)(image).enhance(factor)


def is_colored(image: Tensor) -> bool:
    """Whether an image has three channels rather than one."""
    found = get_image_num_channels(image)
    message = f"Input image tensor permitted channel values are [1, 3], but found {found}"
    require(found in (1, 3), message, TypeError)
    return found == 3


def _check_factor(image: Tensor, name: str, factor: float) -> None:
    require(factor >= 0, f"{name}_factor ({factor}) is not non-negative.")
    is_colored(image)


def _away_from(plain: Tensor | float, image: Tensor, factor: float) -> Tensor:
    """`plain` at factor 0, the image at 1, and an exaggeration beyond."""
    mixed = image * float(factor) + plain * (1 - float(factor))
    return mixed.clamp(0, full_scale(image.dtype)).to(image.dtype)


def _luminance(image: Tensor) -> Tensor:
    if not is_colored(image):
        return image
    red, green, blue = image.split(1, -3)
    return (red * 0.2989 + green * 0.587 + blue * 0.114).to(image.dtype)


def _filtered(batch: Tensor, kernel: Tensor) -> Tensor:
    channels = batch.size(1)
    return F.conv2d(batch, kernel.expand(channels, 1, -1, -1), groups=channels)


def rgb_to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """Keep only the brightness, in one channel or repeated in three."""
    require(num_output_channels in (1, 3), "num_output_channels should be either 1 or 3")
    if is_picture(img):
        return img.convert("L").convert("RGB" if num_output_channels == 3 else "L")
    if not isinstance(img, Tensor):
        raise wrong_kind(f"img should be PIL Image. Got {type(img)}", "image", img)
    gray = _luminance(img) if is_colored(img) else img.clone()
    return gray.expand_as(img) if num_output_channels == 3 else gray


def to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """`rgb_to_grayscale` for PIL images only."""
    require(is_picture(img), "Input should be PIL Image", TypeError)
    return rgb_to_grayscale(img, num_output_channels)


@any_image
def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    """Scale the brightness: 0 gives black, and 1 the same image."""
    if not isinstance(img, Tensor):
        return _enhanced("Brightness", img, brightness_factor)
    _check_factor(img, "brightness", brightness_factor)
    return _away_from(0.0, img, brightness_factor)


@any_image
def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    """Scale the contrast: 0 gives one flat grey, and 1 the same image."""
    if not isinstance(img, Tensor):
        return _enhanced("Contrast", img, contrast_factor)
    _check_factor(img, "contrast", contrast_factor)
    gray = _luminance(img) * 1.0
    return _away_from(gray.mean((-3, -2, -1), keepdim=True), img, contrast_factor)


@any_image
def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    """Scale the colourfulness: 0 gives greys, and 1 the same image."""
    if not isinstance(img, Tensor):
        return _enhanced("Color", img, saturation_factor)
    _check_factor(img, "saturation", saturation_factor)
    return _away_from(_luminance(img), img, saturation_factor) if is_colored(img) else img


@any_image
def adjust_sharpness(img: Any, sharpness_factor: float) -> Any:
    """Scale the sharpness: 0 gives a blur, and 1 the same image."""
    if not isinstance(img, Tensor):
        return _enhanced("Sharpness", img, sharpness_factor)
    _check_factor(img, "sharpness", sharpness_factor)
    if min(img.shape[-2:]) < 3:
        return img
    blurred, weights = img.clone(), [[1, 1, 1], [1, 5, 1], [1, 1, 1]]
    blurred[..., 1:-1, 1:-1] = in_float_batch(
        img, lambda x: _filtered(x, x.new_tensor(weights) / 13)
    )
    return _away_from(blurred, img, sharpness_factor)


def _turn_hue(image: Tensor, turns: float) -> Tensor:
    red, green, blue = image.split(1, -3)
    value = image.amax(-3, keepdim=True)
    chroma = value - image.amin(-3, keepdim=True)
    span = chroma.masked_fill(chroma == 0, 1)
    sixths = borch.where(value == green, 2 + (blue - red) / span, 4 + (red - green) / span)
    sixths = borch.where(value == red, (green - blue) / span, sixths) + 6 * turns
    sector = (sixths + image.new_tensor([5, 3, 1]).view(3, 1, 1)) % 6
    return (value - chroma * borch.minimum(sector, 4 - sector).clamp(0, 1)).clamp(0, 1)


@any_image
def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Move every colour round the colour wheel, by up to half a turn either way."""
    require(-0.5 <= hue_factor <= 0.5, f"hue_factor ({hue_factor}) is not in [-0.5, 0.5].")
    if isinstance(img, Tensor):
        if not is_colored(img):
            return img
        return convert_image_dtype(_turn_hue(convert_image_dtype(img), hue_factor), img.dtype)
    if img.mode in ("L", "1", "I", "F"):
        return img
    levels = list(range(256))
    turned = [(level + int(hue_factor * 255)) % 256 for level in levels]
    return img.convert("HSV").point(turned + levels * 2).convert(img.mode)


@any_image
def adjust_gamma(img: Any, gamma: float, gain: float = 1) -> Any:
    """Map each value v, from 0 to 1, to `gain * v ** gamma`."""
    require(gamma >= 0, "Gamma should be a non-negative real number")
    if not isinstance(img, Tensor):
        curve = [int(255.999 * gain * (level / 255) ** gamma) for level in range(256)]
        return img.convert("RGB").point(curve * 3).convert(img.mode)
    values = img if img.is_floating_point() else convert_image_dtype(img)
    return convert_image_dtype((values**gamma * gain).clamp(0, 1), img.dtype)


@any_image
def invert(img: Any) -> Any:
    """Return the negative."""
    return full_scale(img.dtype) - img if isinstance(img, Tensor) else _pillow_op("invert", img)


@any_image
def posterize(img: Any, bits: int) -> Any:
    """Keep only the highest `bits` of each value."""
    require(0 <= bits <= 8, f"The number if bits should be between 0 and 8. Got {bits}")
    if not isinstance(img, Tensor):
        return _pillow_op("posterize", img, bits)
    if img.is_floating_point():
        return (img * 2**bits).floor().clamp(0, 2**bits - 1) / 2**bits
    scale = full_scale(img.dtype)
    return img & (scale - (scale >> bits))


@any_image
def solarize(img: Any, threshold: float) -> Any:
    """Invert the values from `threshold` up."""
    if not isinstance(img, Tensor):
        return _pillow_op("solarize", img, threshold)
    message = "Threshold should be less than bound of img."
    require(threshold <= full_scale(img.dtype), message, TypeError)
    return invert(img).where(img >= threshold, img)


@any_image
def autocontrast(img: Any) -> Any:
    """Stretch each channel so that it runs from black to white."""
    if not isinstance(img, Tensor):
        return _pillow_op("autocontrast", img)
    is_colored(img)
    low, high = img.amin((-2, -1), keepdim=True) * 1.0, img.amax((-2, -1), keepdim=True)
    white = full_scale(img.dtype)
    stretched = ((img - low) * (white / (high - low))).where(high > low, img)
    return stretched.clamp(0, white).to(img.dtype)


def _equalized(plane: Array) -> Array:
    counts = np.bincount(plane.ravel(), minlength=256)
    step = (plane.size - counts[plane.max()]) // 255
    if not step:
        return plane
    darker = counts.cumsum() - counts
    return np.minimum((darker + step // 2) // step, 255).astype(np.uint8)[plane]


@any_image
def equalize(img: Any) -> Any:
    """Spread each channel's values so that its histogram is flat."""
    if not isinstance(img, Tensor):
        return _pillow_op("equalize", img)
    planes = convert_image_dtype(img.detach(), dtypes.uint8).reshape(-1, *img.shape[-2:]).numpy()
    result = wrap(np.array([_equalized(plane) for plane in planes], np.uint8).reshape(img.shape))
    return convert_image_dtype(result, img.dtype)


def _bell(size: int, sigma: float, like: Tensor) -> Tensor:
    heights = (((borch.arange(size, dtype=like.dtype) - size // 2) / sigma) ** 2 / -2).exp()
    return heights / heights.sum()


@any_image
def gaussian_blur(img: Any, kernel_size: Size, sigma: float | Range | None = None) -> Any:
    """Blur with a Gaussian. The odd `kernel_size` and `sigma` are one number or (across, down)."""
    if not isinstance(img, Tensor):
        return to_pil_image(gaussian_blur(pil_to_tensor(img), kernel_size, sigma), img.mode)
    sizes = list(pair(kernel_size, "If kernel_size is a sequence its length should be 2."))
    message = f"kernel_size should have odd and positive integers. Got {sizes}"
    require(all(size > 0 and size % 2 for size in sizes), message)
    spreads = [size * 0.15 + 0.35 for size in sizes] if sigma is None else sigma
    spreads = spreads if isinstance(spreads, Sequence) else [float(spreads)] * 2
    spreads = pair(spreads, f"If sigma is a sequence, its length should be 2. Got {len(spreads)}")
    require(all(each > 0 for each in spreads), f"sigma should have positive values. Got {spreads}")

    def compute(batch: Tensor) -> Tensor:
        across, down = (_bell(*each, batch) for each in zip(sizes, spreads, strict=True))
        padded = F.pad(batch, [size // 2 for size in sizes for _ in range(2)], "reflect")
        return _filtered(_filtered(padded, across[None]), down[:, None])

    return in_float_batch(img, compute)


def erase(img: Tensor, i: int, j: int, h: int, w: int, v: Tensor, inplace: bool = False) -> Tensor:
    """Write `v` over the `h` by `w` rectangle whose top left corner is in row `i` and column `j`."""
    if not isinstance(img, Tensor):
        raise wrong_kind(f"img should be Tensor Image. Got {type(img)}", "tensor", img)
    result = img if inplace else img.clone()
    result[..., i : i + h, j : j + w] = v
    return result
