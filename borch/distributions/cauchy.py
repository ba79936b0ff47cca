"""The Cauchy distribution."""

from __future__ import annotations

import math

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions._shared import LocationScale
from borch.distributions.distribution import Shape

__getattr__ = module_getattr(__name__)


class Cauchy(LocationScale):
    """The ratio of two normals. Its tails are so heavy that it has no mean."""

    @property
    def mean(self) -> Tensor:
        return self.loc.new_full(self.batch_shape, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.loc.new_full(self.batch_shape, math.inf)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.loc + self._noise(sample_shape).cauchy_() * self.scale

    def _standardized(self, value: Tensor) -> Tensor:
        return (value - self.loc) / self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        peak = -(math.pi * self.scale).log()
        return peak - self._standardized(value).square().log1p()

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        return self._standardized(value).atan() / math.pi + 0.5

    def icdf(self, value: Tensor) -> Tensor:
        return (math.pi * (value - 0.5)).tan() * self.scale + self.loc

    def entropy(self) -> Tensor:
        return math.log(4 * math.pi) + self.scale.log()
