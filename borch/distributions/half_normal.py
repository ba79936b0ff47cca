"""The half-normal distribution."""

from __future__ import annotations

import math

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions._transformed import Folded
from borch.distributions.normal import Normal

__getattr__ = module_getattr(__name__)


class HalfNormal(Folded):
    """The absolute value of a normal with mean 0 and standard deviation `scale`."""

    _unfolded = Normal

    @property
    def mean(self) -> Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def variance(self) -> Tensor:
        return self.scale**2 * (1 - 2 / math.pi)
