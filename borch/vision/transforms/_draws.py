"""The random parameters of transforms, drawn from the generator in torchvision's order."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import borch
from borch._core.generator import default_generator
from borch._core.tensor import Tensor
from borch.vision.transforms._arguments import Range, require
from borch.vision.transforms._coloring import gaussian_blur
from borch.vision.transforms._conversion import get_dimensions

Box = tuple[int, int, int, int]  # top, left, height, width


def unit() -> Any:
    """What `rand` would draw, in its precision, which a comparison with a probability then has."""
    if borch.get_default_dtype() is borch.float32:
        return default_generator.unit_floats(1)[0]
    return borch.rand(())


def between(low: float, high: float) -> float:
    return borch.empty(()).uniform_(low, high).item()


def below(count: int) -> int:
    """What `randint` would draw. It takes one word for a range as small as an image's side."""
    if 0 < count < 2**16:
        return int(default_generator.words(1)[0]) % int(count)
    return borch.randint(count, ()).item()


def _sides(area: int, scale: Range, ratio: Range) -> Iterator[tuple[int, int]]:
    """Ten tries at a rectangle with a share of `area`, and a ratio of its first side to its second."""
    low, high = borch.tensor(ratio).log().tolist()
    for _ in range(10):
        covered = area * between(scale[0], scale[1])
        aspect = borch.tensor(between(low, high)).exp().item()
        yield round(math.sqrt(covered * aspect)), round(math.sqrt(covered / aspect))


def crop_box(img: Any, output_size: Sequence[int]) -> Box:
    """Draw the top, left, height and width of a crop."""
    (_, height, width), (down, across) = get_dimensions(img), output_size
    message = (
        f"Required crop size {(down, across)} is larger than input image size {(height, width)}"
    )
    require(down <= height and across <= width, message)
    if (down, across) == (height, width):
        return 0, 0, down, across
    return below(height - down + 1), below(width - across + 1), down, across


def scaled_box(img: Any, scale: Range, ratio: Range) -> Box:
    """Draw the top, left, height and width of a crop of random area and shape."""
    _, height, width = get_dimensions(img)
    for across, down in _sides(height * width, scale, ratio):
        if 0 < down <= height and 0 < across <= width:
            return below(height - down + 1), below(width - across + 1), down, across
    down = round(width / min(ratio)) if width / height < min(ratio) else height
    across = round(height * max(ratio)) if width / height > max(ratio) else width
    return (height - down) // 2, (width - across) // 2, down, across


def erased_patch(img: Any, scale: Range, ratio: Range, value: Range | None = None) -> Any:
    """Draw the top, left, height and width of a patch, and its values. The image itself if none fits."""
    channels, height, width = get_dimensions(img)
    message = f"If value is a sequence, it should have either a single value or {channels} (number of input channels)"
    require(value is None or len(value) in (1, channels), message)
    for down, across in _sides(height * width, scale, ratio):
        if down < height and across < width:
            if value is None:
                patch = borch.randn(channels, down, across, dtype=borch.float32)
            else:
                patch = borch.tensor(value).view(-1, 1, 1)
            return below(height - down + 1), below(width - across + 1), down, across, patch
    return 0, 0, height, width, img


def angle(degrees: Range) -> float:
    """Draw an angle."""
    return between(float(degrees[0]), float(degrees[1]))


def affine_map(
    degrees: Range,
    translate: Range | None,
    scale_ranges: Range | None,
    shears: Range | None,
    img_size: Sequence[int],
) -> tuple[float, tuple[int, ...], float, tuple[float, ...]]:
    """Draw the angle, shift, scale and shear for an image of (width, height) `img_size`."""
    turn = angle(degrees)
    limits = [share * size for share, size in zip(translate or (), img_size, strict=False)]
    shift = tuple(round(between(-limit, limit)) for limit in limits) or (0, 0)
    scale = between(*scale_ranges) if scale_ranges else 1.0
    ranges = ((shears or ())[:2], (shears or ())[2:])
    return turn, shift, scale, tuple(angle(each) if each else 0.0 for each in ranges)


def moved_corners(width: int, height: int, distortion_scale: float) -> tuple[Any, Any]:
    """Return the four corners, and where they move to."""
    across, down = (int(distortion_scale * (side // 2)) + 1 for side in (width, height))
    signs = ((0, 0), (1, 0), (1, 1), (0, 1))
    moved = [
        [x * (width - across) + below(across), y * (height - down) + below(down)] for x, y in signs
    ]
    return [[x * (width - 1), y * (height - 1)] for x, y in signs], moved


def jitter(
    brightness: Range | None, contrast: Range | None, saturation: Range | None, hue: Range | None
) -> tuple[Any, ...]:
    """Draw the order of the four adjustments, and the factor of each that has a range."""
    order = borch.randperm(4)
    return order, *(each and between(*each) for each in (brightness, contrast, saturation, hue))


def blur_width(sigma_min: float, sigma_max: float) -> float:
    """Draw a standard deviation."""
    return between(sigma_min, sigma_max)


def displacement(alpha: Range, sigma: Range, size: Sequence[int]) -> Tensor:
    """Draw smooth (x, y) offsets for an image of (height, width) `size`."""
    fields = []
    for strength, spread, length in zip(alpha, sigma, size[::-1], strict=True):
        noise = borch.rand(1, *size) * 2 - 1
        smooth = gaussian_blur(noise, int(8 * spread + 1) | 1, sigma) if spread > 0 else noise
        fields.append(smooth * strength / length)
    return borch.stack(fields, -1)
