"""The normal distribution."""

from __future__ import annotations

import math

import borch
from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions._shared import LocationScale
from borch.distributions.distribution import Shape
from borch.distributions.exp_family import ExponentialFamily

__getattr__ = module_getattr(__name__)


class Normal(LocationScale, ExponentialFamily):
    """The bell curve with mean `loc` and standard deviation `scale`."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale**2

    def _draw(self, sample_shape: Shape) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return borch.normal(self.loc.expand(shape), self.scale.expand(shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.loc + self._noise(sample_shape).normal_() * self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        exponent = -((value - self.loc) ** 2) / (2 * self.variance)
        return exponent - self.scale.log() - math.log(math.sqrt(math.tau))

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        return 0.5 * (1 + ((value - self.loc) * self.scale.reciprocal() / math.sqrt(2)).erf())

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * (2 * value - 1).erfinv() * math.sqrt(2)

    def entropy(self) -> Tensor:
        return 0.5 + 0.5 * math.log(math.tau) + self.scale.log()
