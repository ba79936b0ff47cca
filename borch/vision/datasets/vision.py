"""What the datasets share: a folder, transforms, and a printed form."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from borch._core.errors import mistake
from borch.utils.data import Dataset

Step = Callable[..., Any] | None


class StandardTransform:
    """A transform for the image and one for the target, as one function of both."""

    def __init__(self, transform: Step = None, target_transform: Step = None) -> None:
        self.transform, self.target_transform = transform, target_transform

    def __call__(self, input: Any, target: Any) -> tuple[Any, Any]:
        return transformed(self, input, target)

    def __repr__(self) -> str:
        steps = {"Transform: ": self.transform, "Target transform: ": self.target_transform}
        return type(self).__name__ + "".join(
            f"\n{label}" + repr(step).replace("\n", "\n" + " " * len(label))
            for label, step in steps.items()
            if step is not None
        )


def transformed(owner: Any, image: Any, target: Any) -> tuple[Any, Any]:
    """Apply the owner's transforms as they are now: courses assign `dataset.transform` later."""
    return (
        image if owner.transform is None else owner.transform(image),
        target if owner.target_transform is None else owner.target_transform(target),
    )


class VisionDataset(Dataset[Any]):
    """The base of image datasets. Define `__getitem__` and `__len__`."""

    def __init__(
        self,
        root: Any = None,
        transforms: Step = None,
        transform: Step = None,
        target_transform: Step = None,
    ) -> None:
        self.root = os.path.expanduser(root) if isinstance(root, str) else root
        self.transform, self.target_transform = transform, target_transform
        if transform is not None or target_transform is not None:
            if transforms is not None:
                message = "Only transforms or transform/target_transform can be passed as argument"
                raise mistake(ValueError, message)
            transforms = StandardTransform(transform, target_transform)
        self.transforms = transforms

    def __len__(self) -> int:
        raise NotImplementedError

    def extra_repr(self) -> str:
        """Further lines for the printed form."""
        return ""

    def __repr__(self) -> str:
        lines = [f"Dataset {type(self).__name__}", f"Number of datapoints: {len(self)}"]
        lines += [f"Root location: {self.root}"] * (self.root is not None)
        lines += self.extra_repr().splitlines()
        lines += [repr(self.transforms)] * (self.transforms is not None)
        return "\n    ".join(lines)
