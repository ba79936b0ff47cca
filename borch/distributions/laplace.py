"""The Laplace distribution."""

from __future__ import annotations

import math

import borch
from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions._shared import LocationScale
from borch.distributions.distribution import Shape

__getattr__ = module_getattr(__name__)


class Laplace(LocationScale):
    """Falls off exponentially on both sides of `loc`."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return math.sqrt(2) * self.scale

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale**2

    def _at(self, signed: Tensor) -> Tensor:
        """The point with this signed share of one side's mass between it and `loc`."""
        return self.loc - self.scale * signed.sign() * (-signed.abs()).log1p()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._at(self._noise(sample_shape).uniform_(borch.finfo(self.loc.dtype).eps - 1, 1))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return -(2 * self.scale).log() - (value - self.loc).abs() / self.scale

    def cdf(self, value: Tensor) -> Tensor:
        self._check(value)
        offset = value - self.loc
        return 0.5 - 0.5 * offset.sign() * (-offset.abs() / self.scale).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return self._at(2 * (value - 0.5))

    def entropy(self) -> Tensor:
        return 1 + (2 * self.scale).log()
