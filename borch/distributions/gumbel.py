"""The Gumbel distribution."""

from __future__ import annotations

import math
from typing import ClassVar

import borch
from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Param
from borch.distributions.transformed_distribution import TransformedDistribution
from borch.distributions.transforms import AffineTransform, ExpTransform
from borch.distributions.uniform import Uniform
from borch.distributions.utils import broadcast_all, euler_constant

__getattr__ = module_getattr(__name__)


class Gumbel(TransformedDistribution):
    """The distribution that the largest of many values tends to."""

    arg_constraints: ClassVar = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real

    def __init__(self, loc: Param, scale: Param, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        limits, log = borch.finfo(self.loc.dtype), ExpTransform().inv
        noise = Uniform(borch.full_like(self.loc, limits.tiny), 1 - limits.eps, validate_args)
        steps = [log, AffineTransform(0, -1), log, AffineTransform(self.loc, -self.scale)]
        super().__init__(noise, steps, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * euler_constant

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return math.pi / math.sqrt(6) * self.scale

    @property
    def variance(self) -> Tensor:
        return self.stddev**2

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        below = (self.loc - value) / self.scale
        return below - below.exp() - self.scale.log()

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + euler_constant)
