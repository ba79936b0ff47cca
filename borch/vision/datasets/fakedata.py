"""A dataset of noise, for trying a pipeline without files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import borch
from borch.vision.datasets.vision import Step, VisionDataset, transformed
from borch.vision.transforms._conversion import to_pil_image


class FakeData(VisionDataset):
    """Random images and classes. Each item has its own seed, so it is the same every time."""

    def __init__(
        self,
        size: int = 1000,
        image_size: Sequence[int] = (3, 224, 224),
        num_classes: int = 10,
        transform: Step = None,
        target_transform: Step = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        self.size, self.image_size = size, image_size
        self.num_classes, self.random_offset = num_classes, random_offset

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        if index >= len(self):
            raise IndexError(f"{type(self).__name__} index out of range")
        generator = borch.Generator().manual_seed(int(index) + self.random_offset)
        noise = borch.randn(*self.image_size, generator=generator)
        label = borch.randint(self.num_classes, (), generator=generator)
        image, target = transformed(self, to_pil_image(noise), label)
        return image, target.item()

    def __len__(self) -> int:
        return self.size
