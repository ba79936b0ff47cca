"""The ops that automatic augmentation chooses from, and their strengths, for both v1 and v2."""

from __future__ import annotations

import math
from types import ModuleType
from typing import Any, NamedTuple

import borch
from borch.vision.transforms._arguments import Fill, Interpolation
from borch.vision.transforms._conversion import get_dimensions

_SPATIAL = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate")
SIGNED = (*_SPATIAL, "Brightness", "Color", "Contrast", "Sharpness")
GRADED = (*SIGNED, "Posterize", "Solarize")
OPS = ("Identity", *GRADED, "AutoContrast", "Equalize")


class Reach(NamedTuple):
    """The greatest strength of each kind of op."""

    shear: float
    across: float
    down: float
    degrees: float
    color: float
    bits: int


WIDE = Reach(0.99, 32.0, 32.0, 135.0, 0.99, 6)


def usual_reach(image: Any) -> Reach:
    _, height, width = get_dimensions(image)
    return Reach(0.3, 150 / 331 * width, 150 / 331 * height, 30.0, 0.9, 4)


def strength(op: str, level: int, levels: int, reach: Reach, white: float = 255.0) -> float:
    """The argument of `op` at one of several evenly spaced levels."""
    if op not in GRADED:
        return 0.0
    if op == "Posterize":
        return 8 - (borch.arange(levels) / ((levels - 1) / reach.bits))[level].round().item()
    if op == "Solarize":
        return borch.linspace(white, 0, levels)[level].item()
    tops = (reach.shear, reach.shear, reach.across, reach.down, reach.degrees, *[reach.color] * 4)
    return borch.linspace(0, tops[SIGNED.index(op)], levels)[level].item()


def apply_op(
    F: ModuleType, image: Any, op: str, amount: float, interpolation: Interpolation, fill: Fill
) -> Any:
    """Apply one op, using the functions in the module `F`."""

    def along_axis(value: float) -> list[float]:
        return [value, 0] if op.endswith("X") else [0, value]

    if op.startswith("Shear"):
        shear = along_axis(math.degrees(math.atan(amount)))
        return F.affine(image, 0.0, [0, 0], 1.0, shear, interpolation, fill, [0, 0])
    if op.startswith("Translate"):
        return F.affine(image, 0.0, along_axis(int(amount)), 1.0, [0, 0], interpolation, fill)
    if op == "Rotate":
        return F.rotate(image, amount, interpolation, fill=fill)
    if op in SIGNED:
        quality = "saturation" if op == "Color" else op.lower()
        return getattr(F, f"adjust_{quality}")(image, 1 + amount)
    if op in GRADED:
        return getattr(F, op.lower())(image, int(amount) if op == "Posterize" else amount)
    return image if op == "Identity" else getattr(F, op.lower())(image)
