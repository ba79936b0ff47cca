"""The v1 transforms that change the values of pixels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from borch._core.errors import mistake
from borch.nn import Module
from borch.vision._picture import is_picture
from borch.vision.transforms import _arguments as arguments
from borch.vision.transforms import _draws
from borch.vision.transforms import functional as F
from borch.vision.transforms._arguments import Range, Size, require
from borch.vision.transforms._basic import Described, Sometimes

JITTERED = ("brightness", "contrast", "saturation", "hue")


class ColorJitter(Described, Module):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order."""

    _shown = " ".join(JITTERED)
    get_params = staticmethod(_draws.jitter)

    def __init__(
        self,
        brightness: float | Range = 0,
        contrast: float | Range = 0,
        saturation: float | Range = 0,
        hue: float | Range = 0,
    ) -> None:
        super().__init__()
        ranges = map(arguments.jitter_range, (brightness, contrast, saturation, hue), JITTERED)
        self.brightness, self.contrast, self.saturation, self.hue = ranges

    def forward(self, img: Any) -> Any:
        order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        for index in order.tolist():
            if factors[index] is not None:
                img = getattr(F, f"adjust_{JITTERED[index]}")(img, factors[index])
        return img


class Grayscale(Described, Module):
    """Keeps only the brightness, in one channel or repeated in three."""

    _shown = "num_output_channels"

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def forward(self, img: Any) -> Any:
        return F.rgb_to_grayscale(img, self.num_output_channels)


class RandomGrayscale(Sometimes):
    """Removes the colour with probability `p`, and keeps the number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _change(self, img: Any) -> Any:
        return F.rgb_to_grayscale(img, F.get_image_num_channels(img))


class RandomInvert(Sometimes):
    """Takes the negative with probability `p`."""

    def _change(self, img: Any) -> Any:
        return F.invert(img)


class RandomAutocontrast(Sometimes):
    """Stretches each channel from black to white, with probability `p`."""

    def _change(self, img: Any) -> Any:
        return F.autocontrast(img)


class RandomEqualize(Sometimes):
    """Flattens each channel's histogram with probability `p`."""

    def _change(self, img: Any) -> Any:
        return F.equalize(img)


class RandomPosterize(Sometimes):
    """Keeps only the highest `bits` of each value, with probability `p`."""

    _shown, _separator = "bits p", ","

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p)
        self.bits = bits

    def _change(self, img: Any) -> Any:
        return F.posterize(img, self.bits)


class RandomSolarize(Sometimes):
    """Inverts the values from `threshold` up, with probability `p`."""

    _shown, _separator = "threshold p", ","

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold = threshold

    def _change(self, img: Any) -> Any:
        return F.solarize(img, self.threshold)


class RandomAdjustSharpness(Sometimes):
    """Scales the sharpness with probability `p`."""

    _shown, _separator = "sharpness_factor p", ","

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.sharpness_factor = sharpness_factor

    def _change(self, img: Any) -> Any:
        return F.adjust_sharpness(img, self.sharpness_factor)


class GaussianBlur(Described, Module):
    """Blurs with a Gaussian whose standard deviation is drawn from the range `sigma`."""

    _shown = "kernel_size sigma"
    get_params = staticmethod(_draws.blur_width)

    def __init__(self, kernel_size: Size, sigma: float | Range = (0.1, 2.0)) -> None:
        super().__init__()
        self.kernel_size = arguments.blur_window(kernel_size)
        if not isinstance(sigma, Sequence):
            require(sigma > 0, "If sigma is a single number, it must be positive.")
            sigma = sigma, sigma
        require(len(sigma) == 2, "sigma should be a single number or a list/tuple with length 2.")
        require(
            0 < sigma[0] <= sigma[1], "sigma values should be positive and of the form (min, max)."
        )
        self.sigma = sigma

    def forward(self, img: Any) -> Any:
        return F.gaussian_blur(img, self.kernel_size, self.get_params(*self.sigma))


class RandomErasing(Sometimes):
    """Writes `value`, or noise if it is "random", over a random rectangle of a tensor."""

    _shown = "p scale ratio value inplace"
    get_params = staticmethod(_draws.erased_patch)

    def __init__(
        self,
        p: float = 0.5,
        scale: Range = (0.02, 0.33),
        ratio: Range = (0.3, 3.3),
        value: float | Range | str = 0,
        inplace: bool = False,
    ) -> None:
        super().__init__(p)
        arguments.erasing_values(value, scale, ratio)
        require(0 <= p <= 1, "Random erasing probability should be between 0 and 1")
        self.scale, self.ratio, self.value, self.inplace = scale, ratio, value, inplace

    def _change(self, img: Any) -> Any:
        if is_picture(img):
            details = {"expected": "tensor", "found": type(img).__name__}
            message = "'Image' object has no attribute 'shape'"
            raise mistake(AttributeError, message, "vision.image_kind", **details)
        values = arguments.erasing_values(self.value, self.scale, self.ratio)
        top, left, height, width, patch = self.get_params(img, self.scale, self.ratio, values)
        return F.erase(img, top, left, height, width, patch, self.inplace)
