"""Reading and checking the arguments that several transforms take."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from numbers import Number
from typing import Any

from borch._core.errors import mistake, warn

Range = Sequence[float]
Size = int | Sequence[int]
Fill = float | Sequence[float] | None


class InterpolationMode(enum.Enum):
    """How to find a value between pixels. Tensors take neither BOX nor HAMMING."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Interpolation = InterpolationMode | int | str
NEAREST, BILINEAR = InterpolationMode.NEAREST, InterpolationMode.BILINEAR
_BY_PILLOW_CODE = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")


def require(condition: object, message: str, kind: type[Exception] = ValueError) -> None:
    if not condition:
        raise mistake(kind, message)


def from_code(interpolation: Any) -> Any:
    """Turn one of Pillow's constants into a mode, and leave anything else."""
    if isinstance(interpolation, int):
        return InterpolationMode(dict(enumerate(_BY_PILLOW_CODE))[interpolation])
    return interpolation


def mode_name(interpolation: Interpolation) -> str:
    mode = from_code(interpolation)
    message = "Argument interpolation should be a InterpolationMode or a corresponding Pillow integer constant"
    require(isinstance(mode, InterpolationMode), message, TypeError)
    return mode.value


def pillow_code(name: str) -> int:
    return _BY_PILLOW_CODE.index(name.removesuffix("-exact"))


def pair(size: Any, problem: str = "Please provide only two dimensions (h, w) for size.") -> Any:
    if isinstance(size, Number):
        return (int(size),) * 2  # type: ignore[call-overload]
    require(len(size) in (1, 2), problem)
    return size if len(size) == 2 else (size[0], size[0])


def sequence(value: Any, name: str, *lengths: int) -> Any:
    """`value`, which is None or a sequence of one of the lengths."""
    if value is not None:
        message = f"{name} should be a sequence of length {' or '.join(map(str, lengths))}."
        require(isinstance(value, Sequence), message, TypeError)
        require(len(value) in lengths, message)
    return value


def angles(value: Any, name: str, *lengths: int) -> list[float]:
    """Ranges of degrees. One number stands for as much either way."""
    if isinstance(value, Sequence) or not isinstance(value, Number):
        return [float(each) for each in sequence(value, name, *lengths)]
    require(value >= 0, f"If {name} is a single number, it must be positive.")  # type: ignore[operator]
    return [float(each) for each in (-value, value)]  # type: ignore[operator, arg-type]


def check_affine_ranges(translate: Range | None, scale: Range | None) -> None:
    shifts = sequence(translate, "translate", 2) or ()
    require(all(0 <= each <= 1 for each in shifts), "translation values should be between 0 and 1")
    factors = sequence(scale, "scale", 2) or ()
    require(all(each > 0 for each in factors), "scale values should be positive")


def check_box_ranges(scale: Range, ratio: Range) -> None:
    require(isinstance(scale, Sequence), "Scale should be a sequence", TypeError)
    require(isinstance(ratio, Sequence), "Ratio should be a sequence", TypeError)
    if scale[0] > scale[1] or ratio[0] > ratio[1]:
        warn("Scale and ratio should be of kind (min, max)")


def erasing_values(value: Any, scale: Range, ratio: Range) -> list[float] | None:
    """Check RandomErasing's arguments, and return what it writes. None is noise."""
    message = "Argument value should be either a number or str or a sequence"
    require(isinstance(value, Number | str | tuple | list), message, TypeError)
    check_box_ranges(scale, ratio)
    require(scale[0] >= 0 and scale[1] <= 1, "Scale should be between 0 and 1")
    if isinstance(value, str):
        require(value == "random", "If value is str, it should be 'random'")
        return None
    return [float(each) for each in (value if isinstance(value, Sequence) else [value])]


def jitter_range(value: Any, name: str) -> tuple[float, float] | None:
    """The range of one of ColorJitter's factors, or None if it changes nothing."""
    centre, limits = (0, (-0.5, 0.5)) if name == "hue" else (1, (0, float("inf")))
    if isinstance(value, Sequence) and len(value) == 2:
        low, high = map(float, value)
    else:
        message = f"{name} should be a single number or a list/tuple with length 2."
        require(isinstance(value, Number), message, TypeError)
        require(value >= 0, f"If {name} is a single number, it must be non negative.")
        low, high = centre - float(value), centre + float(value)
        low = max(low, 0.0) if centre else low
    message = f"{name} values should be between {limits}, but got {[low, high]}."
    require(limits[0] <= low <= high <= limits[1], message)
    return None if low == high == centre else (low, high)


def blur_window(kernel_size: Size) -> Any:
    sizes = pair(kernel_size, "Kernel size should be a tuple/list of two integers")
    message = "Kernel size value should be an odd and positive number."
    require(all(size > 0 and size % 2 for size in sizes), message)
    return sizes


def margins(padding: Any, mode: str = "constant") -> tuple[int, int, int, int]:
    """The left, top, right and bottom margins."""
    require(isinstance(padding, Number | tuple | list), "Got inappropriate padding arg", TypeError)
    sides = list(padding) if isinstance(padding, Sequence) else [padding]
    message = (
        f"Padding must be an int or a 1, 2, or 4 element tuple, not a {len(sides)} element tuple"
    )
    require(len(sides) in (1, 2, 4), message)
    message = "Padding mode should be either constant, edge, reflect or symmetric"
    require(mode in ("constant", "edge", "reflect", "symmetric"), message)
    left, top, right, bottom = (sides * 4)[:4]
    return left, top, right, bottom
