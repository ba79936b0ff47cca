"""The inverse gamma distribution."""

from __future__ import annotations

import math
from typing import ClassVar

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Param
from borch.distributions.gamma import Gamma
from borch.distributions.transformed_distribution import TransformedDistribution
from borch.distributions.transforms import PowerTransform
from borch.distributions.utils import _masked

__getattr__ = module_getattr(__name__)


class InverseGamma(TransformedDistribution):
    """The reciprocal of a Gamma."""

    arg_constraints: ClassVar = Gamma.arg_constraints
    support = constraints.positive

    def __init__(
        self, concentration: Param, rate: Param, validate_args: bool | None = None
    ) -> None:
        gamma = Gamma(concentration, rate, validate_args)
        super().__init__(gamma, PowerTransform(gamma.rate.new_full((), -1)), validate_args)

    @property
    def concentration(self) -> Tensor:
        return self.base_dist.concentration

    @property
    def rate(self) -> Tensor:
        return self.base_dist.rate

    @property
    def mean(self) -> Tensor:
        return _masked(self.rate / (self.concentration - 1), self.concentration <= 1, math.inf)

    @property
    def mode(self) -> Tensor:
        return self.rate / (self.concentration + 1)

    @property
    def variance(self) -> Tensor:
        shape = self.concentration
        return _masked(self.rate**2 / ((shape - 1) ** 2 * (shape - 2)), shape <= 2, math.inf)

    def entropy(self) -> Tensor:
        shape = self.concentration
        return shape + self.rate.log() + shape.lgamma() - (1 + shape) * shape.digamma()
