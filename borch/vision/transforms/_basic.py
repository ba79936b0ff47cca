"""The v1 transforms that combine others, or that convert an image."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from borch._core.dtypes import DType
from borch._core.tensor import Tensor
from borch.nn import Module
from borch.vision.transforms import _draws
from borch.vision.transforms import functional as F
from borch.vision.transforms._arguments import InterpolationMode, require

Step = Callable[..., Any]


class Described:
    """Prints as its class name and the attributes that `_shown` names."""

    _shown, _separator = "", ", "

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._shown.split()}

    def __repr__(self) -> str:
        parts = (
            f"{name}={value.value if isinstance(value, InterpolationMode) else value}"
            for name, value in self._settings().items()
        )
        return f"{type(self).__name__}({self._separator.join(parts)})"


def listing(owner: object, lines: Iterable[object]) -> str:
    return f"{type(owner).__name__}(" + "".join(f"\n    {line}" for line in lines) + "\n)"


class Compose:
    """Applies transforms one after another."""

    def __init__(self, transforms: Sequence[Step]) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        for step in self.transforms:
            img = step(img)
        return img

    def __repr__(self) -> str:
        return listing(self, self.transforms)


class RandomApply(Module):
    """Applies all the transforms with probability `p`, and otherwise none."""

    def __init__(self, transforms: Sequence[Step], p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, img: Any) -> Any:
        return Compose(self.transforms)(img) if _draws.unit() <= self.p else img

    def __repr__(self) -> str:
        return listing(self, [f"p={self.p}", *self.transforms])


class RandomOrder:
    """Applies the transforms in an order that Python's `random` draws."""

    def __init__(self, transforms: Sequence[Step]) -> None:
        require(
            isinstance(transforms, Sequence), "Argument transforms should be a sequence", TypeError
        )
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        random.shuffle(steps := list(self.transforms))
        return Compose(steps)(img)

    def __repr__(self) -> str:
        return listing(self, self.transforms)


class RandomChoice:
    """Applies one transform, which Python's `random` draws with the weights `p`."""

    def __init__(self, transforms: Sequence[Step], p: Sequence[float] | None = None) -> None:
        require(
            isinstance(transforms, Sequence), "Argument transforms should be a sequence", TypeError
        )
        require(isinstance(p, Sequence | None), "Argument p should be a sequence", TypeError)
        self.transforms, self.p = transforms, p

    def __call__(self, *args: Any) -> Any:
        return random.choices(self.transforms, self.p)[0](*args)

    def __repr__(self) -> str:
        return f"{listing(self, self.transforms)}(p={self.p})"


class Lambda(Described):
    """Applies a function."""

    def __init__(self, lambd: Step) -> None:
        message = f"Argument lambd should be callable, got {type(lambd).__name__!r}"
        require(callable(lambd), message, TypeError)
        self.lambd = lambd

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)


class ToTensor(Described):
    """Turns a PIL image or an array into a (channels, height, width) tensor from 0 to 1."""

    def __init__(self) -> None:
        """Takes nothing. Written out so that `ToTensor(image)` fails in torchvision's words."""

    def __call__(self, pic: Any) -> Tensor:
        return F.to_tensor(pic)


class PILToTensor(Described):
    """Turns a PIL image into a (channels, height, width) tensor of the same values."""

    def __call__(self, pic: Any) -> Tensor:
        return F.pil_to_tensor(pic)


class ToPILImage(Described):
    """Turns a tensor or an array into a PIL image."""

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def __call__(self, pic: Any) -> Any:
        return F.to_pil_image(pic, self.mode)

    def _settings(self) -> dict[str, Any]:
        return {"mode": self.mode} if self.mode else {}


class ConvertImageDtype(Module):
    """Changes an image's dtype, and scales its values to the range of the new one."""

    def __init__(self, dtype: DType) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, image: Tensor) -> Tensor:
        return F.convert_image_dtype(image, self.dtype)


class Normalize(Described, Module):
    """Subtracts each channel's `mean`, and divides by its `std`."""

    _shown = "mean std"

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        super().__init__()
        self.mean, self.std, self.inplace = mean, std, inplace

    def forward(self, tensor: Tensor) -> Tensor:
        return F.normalize(tensor, self.mean, self.std, self.inplace)


class LinearTransformation(Described, Module):
    """Flattens each image, subtracts a mean and multiplies by a square matrix, as in whitening."""

    def __init__(self, transformation_matrix: Tensor, mean_vector: Tensor) -> None:
        super().__init__()
        shape = tuple(transformation_matrix.shape)
        message = f"transformation_matrix should be square. Got {shape} rectangular matrix."
        require(shape[0] == shape[1], message)
        message = f"mean_vector should have the same length {len(mean_vector)} as any one of the dimensions of the transformation_matrix [{shape}]"
        require(len(mean_vector) == shape[0], message)
        self.transformation_matrix, self.mean_vector = transformation_matrix, mean_vector

    def forward(self, tensor: Tensor) -> Tensor:
        flat, size = tensor.flatten(-3), len(self.mean_vector)
        sizes = " x ".join(map(str, tensor.shape[-3:]))
        message = (
            f"Input tensor and transformation matrix have incompatible shape.[{sizes}] != {size}"
        )
        require(flat.size(-1) == size, message)
        centred = flat - self.mean_vector
        return (centred @ self.transformation_matrix.to(centred.dtype)).view_as(tensor)

    def _settings(self) -> dict[str, Any]:
        return {
            name: getattr(self, name).tolist() for name in ("transformation_matrix", "mean_vector")
        }


class Sometimes(Described, Module):
    """Applies `_change` with probability `p`."""

    _shown = "p"

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def _change(self, img: Any) -> Any:
        raise NotImplementedError

    def forward(self, img: Any) -> Any:
        return self._change(img) if _draws.unit() < self.p else img
