"""The v1 transforms that move pixels."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Number
from typing import Any

from borch.nn import Module
from borch.vision.transforms import _arguments as arguments
from borch.vision.transforms import _draws
from borch.vision.transforms import functional as F
from borch.vision.transforms._arguments import (
    BILINEAR,
    NEAREST,
    Fill,
    Interpolation,
    Range,
    Size,
    from_code,
    pair,
    require,
)
from borch.vision.transforms._basic import Described, Sometimes


def _checked_fill(fill: Fill) -> Fill:
    message = "Fill should be either a sequence or a number."
    require(isinstance(fill, Sequence | Number | None), message, TypeError)
    return 0 if fill is None else fill


class Resize(Described, Module):
    """Resizes to (height, width), or so that the shorter side has the length `size`."""

    _shown = "size interpolation max_size antialias"

    def __init__(
        self,
        size: Size,
        interpolation: Interpolation = BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        message = f"Size should be int or sequence. Got {type(size)}"
        require(isinstance(size, int | Sequence), message, TypeError)
        pair(size, "If size is a sequence, it should have 1 or 2 values")
        self.size, self.max_size, self.antialias = size, max_size, antialias
        self.interpolation = from_code(interpolation)

    def forward(self, img: Any) -> Any:
        return F.resize(img, self.size, self.interpolation, self.max_size, self.antialias)


class CenterCrop(Described, Module):
    """Cuts out the middle."""

    _shown = "size"

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = pair(size)

    def forward(self, img: Any) -> Any:
        return F.center_crop(img, self.size)


class FiveCrop(CenterCrop):
    """Cuts out the four corners and the middle, and returns a tuple."""

    def forward(self, img: Any) -> Any:
        return F.five_crop(img, self.size)


class TenCrop(CenterCrop):
    """Returns the five crops of the image, then those of its mirror image."""

    _shown = "size vertical_flip"

    def __init__(self, size: Size, vertical_flip: bool = False) -> None:
        super().__init__(size)
        self.vertical_flip = vertical_flip

    def forward(self, img: Any) -> Any:
        return F.ten_crop(img, self.size, self.vertical_flip)


class Pad(Described, Module):
    """Adds a margin: the same all round, (across, down), or (left, top, right, bottom)."""

    _shown = "padding fill padding_mode"

    def __init__(self, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> None:
        super().__init__()
        arguments.margins(padding, padding_mode)
        require(isinstance(fill, Number | tuple | list), "Got inappropriate fill arg", TypeError)
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def forward(self, img: Any) -> Any:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class RandomCrop(Described, Module):
    """Cuts out a rectangle at a random place, after adding the margin `padding`."""

    _shown = "size padding"
    get_params = staticmethod(_draws.crop_box)

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size, self.padding, self.pad_if_needed = tuple(pair(size)), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    def forward(self, img: Any) -> Any:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        _, height, width = F.get_dimensions(img)
        lacking = [max(self.size[1] - width, 0), max(self.size[0] - height, 0)]
        if self.pad_if_needed and any(lacking):
            img = F.pad(img, lacking, self.fill, self.padding_mode)
        return F.crop(img, *self.get_params(img, self.size))


class RandomResizedCrop(Described, Module):
    """Cuts out a random share `scale` of the area, with a width over height in `ratio`, and resizes it."""

    _shown = "size scale ratio interpolation antialias"
    get_params = staticmethod(_draws.scaled_box)

    def __init__(
        self,
        size: Size,
        scale: Range = (0.08, 1.0),
        ratio: Range = (3 / 4, 4 / 3),
        interpolation: Interpolation = BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        arguments.check_box_ranges(scale, ratio)
        self.size, self.scale, self.ratio = pair(size), scale, ratio
        self.interpolation, self.antialias = from_code(interpolation), antialias

    def forward(self, img: Any) -> Any:
        box = self.get_params(img, self.scale, self.ratio)
        return F.resized_crop(img, *box, self.size, self.interpolation, self.antialias)

    def _settings(self) -> dict[str, Any]:
        ranges = {"scale": self.scale, "ratio": self.ratio}
        rounded = {name: tuple(round(end, 4) for end in ends) for name, ends in ranges.items()}
        return super()._settings() | rounded


class RandomHorizontalFlip(Sometimes):
    """Swaps left and right with probability `p`."""

    def _change(self, img: Any) -> Any:
        return F.hflip(img)


class RandomVerticalFlip(Sometimes):
    """Swaps top and bottom with probability `p`."""

    def _change(self, img: Any) -> Any:
        return F.vflip(img)


class RandomRotation(Described, Module):
    """Turns by a random angle, up to `degrees` either way or in the range (min, max)."""

    _shown = "degrees interpolation expand center fill"
    get_params = staticmethod(_draws.angle)

    def __init__(
        self,
        degrees: float | Range,
        interpolation: Interpolation = NEAREST,
        expand: bool = False,
        center: Range | None = None,
        fill: Fill = 0,
    ) -> None:
        super().__init__()
        self.degrees = arguments.angles(degrees, "degrees", 2)
        self.interpolation, self.expand = from_code(interpolation), expand
        self.center, self.fill = arguments.sequence(center, "center", 2), _checked_fill(fill)

    def forward(self, img: Any) -> Any:
        angle = self.get_params(self.degrees)
        return F.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in super()._settings().items() if value is not None}


class RandomAffine(Described, Module):
    """Turns, shifts, scales and shears at random. `translate` gives shares of the width and height."""

    _shown = "degrees translate scale shear interpolation fill center"
    get_params = staticmethod(_draws.affine_map)

    def __init__(
        self,
        degrees: float | Range,
        translate: Range | None = None,
        scale: Range | None = None,
        shear: float | Range | None = None,
        interpolation: Interpolation = NEAREST,
        fill: Fill = 0,
        center: Range | None = None,
    ) -> None:
        super().__init__()
        self.degrees = arguments.angles(degrees, "degrees", 2)
        arguments.check_affine_ranges(translate, scale)
        self.translate, self.scale = translate, scale
        self.shear = None if shear is None else arguments.angles(shear, "shear", 2, 4)
        self.interpolation, self.fill = from_code(interpolation), _checked_fill(fill)
        self.center = arguments.sequence(center, "center", 2)

    def forward(self, img: Any) -> Any:
        size = F.get_image_size(img)
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, size)
        return F.affine(img, *drawn, self.interpolation, self.fill, self.center)

    def _settings(self) -> dict[str, Any]:
        defaults = (None, NEAREST, 0)
        return {name: value for name, value in super()._settings().items() if value not in defaults}


class RandomPerspective(Sometimes):
    """Moves the corners inwards at random, with probability `p`."""

    get_params = staticmethod(_draws.moved_corners)

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: Interpolation = BILINEAR,
        fill: Fill = 0,
    ) -> None:
        super().__init__(p)
        self.distortion_scale = distortion_scale
        self.interpolation, self.fill = from_code(interpolation), _checked_fill(fill)

    def _change(self, img: Any) -> Any:
        width, height = F.get_image_size(img)
        corners = self.get_params(width, height, self.distortion_scale)
        return F.perspective(img, *corners, self.interpolation, self.fill)


def _two_floats(value: Any, name: str) -> Range:
    message = f"{name} should be float or a sequence of floats. Got {type(value)}"
    require(isinstance(value, float | Sequence), message, TypeError)
    values = [value, value] if isinstance(value, float) else value
    require(len(values) == 2, f"If {name} is a sequence its length should be 2. Got {len(values)}")
    return values


class ElasticTransform(Described, Module):
    """Moves pixels by random offsets, of strength `alpha` and smoothness `sigma`."""

    _shown = "alpha sigma interpolation fill"
    get_params = staticmethod(_draws.displacement)

    def __init__(
        self,
        alpha: float | Range = 50.0,
        sigma: float | Range = 5.0,
        interpolation: Interpolation = BILINEAR,
        fill: float | Range = 0,
    ) -> None:
        super().__init__()
        self.alpha, self.sigma = _two_floats(alpha, "alpha"), _two_floats(sigma, "sigma")
        self.interpolation = from_code(interpolation)
        self.fill = [float(each) for each in (fill if isinstance(fill, Sequence) else [fill])]

    def forward(self, tensor: Any) -> Any:
        offsets = self.get_params(self.alpha, self.sigma, F.get_dimensions(tensor)[1:])
        return F.elastic_transform(tensor, offsets, self.interpolation, self.fill)

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"interpolation": str(self.interpolation)}
