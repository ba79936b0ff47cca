"""The v2 transforms of colour."""

from __future__ import annotations

from typing import Any

import borch
from borch.vision.transforms import _draws
from borch.vision.transforms._arguments import Range, jitter_range
from borch.vision.transforms._photometric import JITTERED
from borch.vision.transforms.v2 import functional as F
from borch.vision.transforms.v2._transform import Params, Transform, _RandomApplyTransform
from borch.vision.transforms.v2._utils import query_chw

Amount = float | Range | None


class Grayscale(Transform):
    """Keeps only the brightness, in one channel or repeated in three."""

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.rgb_to_grayscale, inpt, self.num_output_channels)


class RandomGrayscale(_RandomApplyTransform):
    """Removes the colour with probability `p`, and keeps the number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.rgb_to_grayscale, inpt, F.get_num_channels(inpt))


class RGB(Transform):
    """Repeats a single channel three times."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.grayscale_to_rgb, inpt)


class ColorJitter(Transform):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order."""

    get_params = staticmethod(_draws.jitter)

    def __init__(
        self,
        brightness: Amount = None,
        contrast: Amount = None,
        saturation: Amount = None,
        hue: Amount = None,
    ) -> None:
        super().__init__()
        amounts = [each or 0 for each in (brightness, contrast, saturation, hue)]
        self.brightness, self.contrast, self.saturation, self.hue = map(
            jitter_range, amounts, JITTERED
        )

    def make_params(self, flat_inputs: list[Any]) -> Params:
        order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        return {JITTERED[i]: factors[i] for i in order.tolist() if factors[i] is not None}

    def transform(self, inpt: Any, params: Params) -> Any:
        for quality, factor in params.items():
            inpt = self._call_kernel(getattr(F, f"adjust_{quality}"), inpt, factor)
        return inpt


class RandomChannelPermutation(Transform):
    """Shuffles the channels."""

    def make_params(self, flat_inputs: list[Any]) -> Params:
        return {"permutation": borch.randperm(query_chw(flat_inputs)[0])}

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.permute_channels, inpt, **params)


class RandomInvert(_RandomApplyTransform):
    """Takes the negative with probability `p`."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.invert, inpt)


class RandomAutocontrast(_RandomApplyTransform):
    """Stretches each channel from black to white, with probability `p`."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.autocontrast, inpt)


class RandomEqualize(_RandomApplyTransform):
    """Flattens each channel's histogram with probability `p`."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.equalize, inpt)


class RandomPosterize(_RandomApplyTransform):
    """Keeps only the highest `bits` of each value, with probability `p`."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p)
        self.bits = bits

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.posterize, inpt, self.bits)


class RandomSolarize(_RandomApplyTransform):
    """Inverts the values from `threshold` up, with probability `p`."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold = threshold

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.solarize, inpt, self.threshold)


class RandomAdjustSharpness(_RandomApplyTransform):
    """Scales the sharpness with probability `p`."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.sharpness_factor = sharpness_factor

    def transform(self, inpt: Any, params: Params) -> Any:
        return self._call_kernel(F.adjust_sharpness, inpt, self.sharpness_factor)
