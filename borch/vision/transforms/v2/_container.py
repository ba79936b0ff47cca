"""The v2 transforms that combine others."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import borch
from borch.nn import ModuleList
from borch.vision.transforms import _draws
from borch.vision.transforms._arguments import require
from borch.vision.transforms._basic import Step
from borch.vision.transforms.v2._transform import Transform, checked_probability, sample_of


def _in_turn(steps: Iterable[Step], inputs: tuple[Any, ...]) -> Any:
    sample = sample_of(inputs)
    for step in steps:
        sample = step(*sample) if len(inputs) > 1 else step(sample)
    return sample


class _Container(Transform):
    def __init__(self, transforms: Sequence[Step]) -> None:
        super().__init__()
        message = "Argument transforms should be a sequence of callables"
        require(isinstance(transforms, Sequence | ModuleList), message, TypeError)
        require(len(transforms), "Pass at least one transform")
        self.transforms = transforms


class Compose(_Container):
    """Applies transforms one after another."""

    def forward(self, *inputs: Any) -> Any:
        return _in_turn(self.transforms, inputs)

    def extra_repr(self) -> str:
        return "\n".join(f"    {step}" for step in self.transforms)


class RandomApply(Compose):
    """Applies all the transforms with probability `p`, and otherwise none."""

    def __init__(self, transforms: Sequence[Step], p: float = 0.5) -> None:
        super().__init__(transforms)
        self.p = checked_probability(p)

    def forward(self, *inputs: Any) -> Any:
        return _in_turn(self.transforms if _draws.unit() < self.p else (), inputs)


class RandomChoice(_Container):
    """Applies one transform, drawn with the weights `p`."""

    def __init__(self, transforms: Sequence[Step], p: Sequence[float] | None = None) -> None:
        super().__init__(transforms)
        weights = [1] * len(transforms) if p is None else p
        message = f"Length of p doesn't match the number of transforms: {len(weights)} != {len(transforms)}"
        require(len(weights) == len(transforms), message)
        self.p = [weight / sum(weights) for weight in weights]

    def forward(self, *inputs: Any) -> Any:
        return self.transforms[borch.tensor(self.p).multinomial(1).item()](*inputs)


class RandomOrder(_Container):
    """Applies the transforms in a random order."""

    def forward(self, *inputs: Any) -> Any:
        order = borch.randperm(len(self.transforms)).tolist()
        return _in_turn([self.transforms[index] for index in order], inputs)
