"""The half-Cauchy distribution."""

from __future__ import annotations

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions._transformed import Folded
from borch.distributions.cauchy import Cauchy

__getattr__ = module_getattr(__name__)


class HalfCauchy(Folded):
    """The absolute value of a Cauchy around 0."""

    _unfolded = Cauchy

    @property
    def mean(self) -> Tensor:
        return self.base_dist.variance

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance
