"""The Weibull distribution."""

from __future__ import annotations

from typing import ClassVar

import borch
from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Param
from borch.distributions.exponential import Exponential
from borch.distributions.transformed_distribution import TransformedDistribution
from borch.distributions.transforms import AffineTransform, PowerTransform
from borch.distributions.utils import broadcast_all, euler_constant

__getattr__ = module_getattr(__name__)


class Weibull(TransformedDistribution):
    """A lifetime whose rate of failure rises with age if `concentration` is above 1."""

    arg_constraints: ClassVar = {
        "scale": constraints.positive,
        "concentration": constraints.positive,
    }
    support = constraints.positive

    def __init__(
        self, scale: Param, concentration: Param, validate_args: bool | None = None
    ) -> None:
        self.scale, self.concentration = broadcast_all(scale, concentration)
        steps = [PowerTransform(self._power), AffineTransform(0, self.scale)]
        super().__init__(
            Exponential(borch.ones_like(self.scale), validate_args), steps, validate_args
        )

    @property
    def _power(self) -> Tensor:
        return self.concentration.reciprocal()

    @property
    def mean(self) -> Tensor:
        return self.scale * (1 + self._power).lgamma().exp()

    @property
    def mode(self) -> Tensor:
        return self.scale * ((self.concentration - 1) / self.concentration) ** self._power

    @property
    def variance(self) -> Tensor:
        return self.scale**2 * (
            (1 + 2 * self._power).lgamma().exp() - (2 * (1 + self._power).lgamma()).exp()
        )

    def entropy(self) -> Tensor:
        return euler_constant * (1 - self._power) + (self.scale * self._power).log() + 1
