"""The v2 transforms between kinds of image."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core.errors import warn
from borch._core.tensor import Tensor
from borch.vision._picture import is_picture
from borch.vision.transforms.v2 import functional as F
from borch.vision.transforms.v2._transform import Params, Transform
from borch.vision.tv_tensors import Image, TVTensor


class ToImage(Transform):
    """Turns PIL images, arrays and plain tensors into `Image` tensors of the same values."""

    _transformed_types = (F.is_pure_tensor, is_picture, np.ndarray)

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.to_image(inpt)


class PILToTensor(Transform):
    """Turns PIL images into plain tensors of the same values."""

    _transformed_types = (is_picture,)

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.pil_to_tensor(inpt)


class ToTensor(Transform):
    """Turns PIL images and arrays into plain tensors from 0 to 1."""

    _transformed_types = (is_picture, np.ndarray)

    def __init__(self) -> None:
        super().__init__()
        warn(
            "The transform `ToTensor()` is deprecated and will be removed in a future release. "
            "Use `v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])`."
        )

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.to_tensor(inpt)


class ToPILImage(Transform):
    """Turns tensors and arrays into PIL images."""

    _transformed_types = (F.is_pure_tensor, Image, np.ndarray)

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.to_pil_image(inpt, self.mode)


class ToPureTensor(Transform):
    """Turns `Image` and `Mask` tensors into plain ones."""

    _transformed_types = (TVTensor,)

    def transform(self, inpt: Any, params: Params) -> Any:
        return inpt.as_subclass(Tensor)
