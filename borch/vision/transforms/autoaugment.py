"""The v1 transforms that choose their own ops. They take PIL images and uint8 tensors."""

from __future__ import annotations

import enum
from typing import Any

import borch
from borch._core.absent import module_getattr
from borch.nn import Module
from borch.vision.transforms import _augmenting, functional
from borch.vision.transforms._arguments import NEAREST, Fill, InterpolationMode, require
from borch.vision.transforms._augmenting import GRADED, OPS, SIGNED, WIDE, strength, usual_reach
from borch.vision.transforms._basic import Described
from borch.vision.transforms._draws import below
from borch.vision.transforms._policies import policy_steps

__getattr__ = module_getattr(__name__)


class AutoAugmentPolicy(enum.Enum):
    """The dataset on which a policy was learnt."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"


class _Augmenter(Described, Module):
    def __init__(self, interpolation: InterpolationMode, fill: Fill) -> None:
        super().__init__()
        self.interpolation, self.fill = interpolation, fill

    def _run(self, img: Any, op: str, amount: float) -> Any:
        return _augmenting.apply_op(functional, img, op, amount, self.interpolation, self.fill)

    def _either_way(self, img: Any, op: str, amount: float) -> Any:
        return self._run(img, op, -amount if op in SIGNED and below(2) else amount)

    def _settings(self) -> dict[str, Any]:
        return {name: str(value) for name, value in super()._settings().items()}


class AutoAugment(_Augmenter):
    """Applies a random pair of ops from a learnt policy."""

    _shown = "policy fill"

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: InterpolationMode = NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(interpolation, fill)
        require(
            isinstance(policy, AutoAugmentPolicy),
            f"The provided policy {policy} is not recognized.",
        )
        self.policy, self.policies = policy, policy_steps(policy.value)

    def forward(self, img: Any) -> Any:
        steps, reach = self.policies[below(len(self.policies))], usual_reach(img)
        draws = zip(steps, borch.rand(2), borch.randint(2, (2,)), strict=True)
        for (op, probability, level), chance, positive in draws:
            if chance <= probability:
                amount = strength(op, level, 10, reach)
                img = self._run(img, op, -amount if op in SIGNED and not positive else amount)
        return img


class RandAugment(_Augmenter):
    """Applies `num_ops` random ops, all at the level `magnitude`."""

    _shown = "num_ops magnitude num_magnitude_bins interpolation fill"

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationMode = NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(interpolation, fill)
        self.num_ops, self.magnitude = num_ops, magnitude
        self.num_magnitude_bins = num_magnitude_bins

    def forward(self, img: Any) -> Any:
        for _ in range(self.num_ops):
            op = OPS[below(len(OPS))]
            amount = strength(op, self.magnitude, self.num_magnitude_bins, usual_reach(img))
            img = self._either_way(img, op, amount)
        return img


class TrivialAugmentWide(_Augmenter):
    """Applies one random op at a random strength."""

    _shown = "num_magnitude_bins interpolation fill"

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationMode = NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(interpolation, fill)
        self.num_magnitude_bins = num_magnitude_bins

    def forward(self, img: Any) -> Any:
        op, levels = OPS[below(len(OPS))], self.num_magnitude_bins
        level = below(levels) if op in GRADED else 0
        return self._either_way(img, op, strength(op, level, levels, WIDE))
