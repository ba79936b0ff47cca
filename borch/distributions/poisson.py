"""The Poisson distribution."""

from __future__ import annotations

from typing import ClassVar

import borch
from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Param, Shape
from borch.distributions.exp_family import ExponentialFamily
from borch.distributions.utils import broadcast_all

__getattr__ = module_getattr(__name__)


class Poisson(ExponentialFamily):
    """The number of events in a period in which `rate` of them are expected."""

    arg_constraints: ClassVar = {"rate": constraints.nonnegative}
    support = constraints.nonnegative_integer
    rate: Tensor

    def __init__(self, rate: Param, validate_args: bool | None = None) -> None:
        self._start(validate_args, rate=rate)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def mode(self) -> Tensor:
        return self.rate.floor()

    @property
    def variance(self) -> Tensor:
        return self.rate

    def _draw(self, sample_shape: Shape) -> Tensor:
        return borch.poisson(self.rate.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        rate, count = broadcast_all(self.rate, value)
        return count.xlogy(rate) - rate - (count + 1).lgamma()
