"""What pairs of transformed families have in common."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import borch
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Param
from borch.distributions.transformed_distribution import TransformedDistribution
from borch.distributions.transforms import AbsTransform


class Folded(TransformedDistribution):
    """The absolute value of a distribution that is symmetric about zero."""

    arg_constraints: ClassVar = {"scale": constraints.positive}
    support = constraints.nonnegative
    _unfolded: ClassVar[Any]

    def __init__(self, scale: Param, validate_args: bool | None = None) -> None:
        super().__init__(self._unfolded(0, scale, False), AbsTransform(), validate_args)

    @property
    def scale(self) -> Tensor:
        return self.base_dist.scale

    @property
    def mode(self) -> Tensor:
        return borch.zeros_like(self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return (self.base_dist.log_prob(value) + math.log(2)).where(value >= 0, -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        return 2 * self.base_dist.cdf(value) - 1

    def icdf(self, value: Tensor) -> Tensor:
        return self.base_dist.icdf((value + 1) / 2)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)


class Relaxed(TransformedDistribution):
    """A smooth stand-in for a discrete family, whose parameters live in its base."""

    @property
    def temperature(self) -> Tensor:
        return self.base_dist.temperature

    @property
    def logits(self) -> Tensor:
        return self.base_dist.logits

    @property
    def probs(self) -> Tensor:
        return self.base_dist.probs
