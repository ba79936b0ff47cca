"""The F-distribution."""

from __future__ import annotations

import math
from typing import ClassVar

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Distribution, Param, Shape
from borch.distributions.gamma import Gamma, kept_positive
from borch.distributions.utils import _masked, broadcast_all

__getattr__ = module_getattr(__name__)


class FisherSnedecor(Distribution):
    """The ratio of two chi-squared values, each divided by its degrees of freedom."""

    arg_constraints: ClassVar = {"df1": constraints.positive, "df2": constraints.positive}
    support = constraints.positive
    has_rsample = True
    df1: Tensor
    df2: Tensor

    def __init__(self, df1: Param, df2: Param, validate_args: bool | None = None) -> None:
        self._above, self._below = (Gamma(0.5 * df, df) for df in broadcast_all(df1, df2))
        self._start(validate_args, df1=df1, df2=df2)

    @property
    def mean(self) -> Tensor:
        return _masked(self.df2 / (self.df2 - 2), self.df2 <= 2, math.nan)

    @property
    def mode(self) -> Tensor:
        return _masked(
            (self.df1 - 2) / self.df1 * self.df2 / (self.df2 + 2), self.df1 <= 2, math.nan
        )

    @property
    def variance(self) -> Tensor:
        m, n = self.df1, self.df2
        return _masked(2 * n**2 * (m + n - 2) / (m * (n - 2) ** 2 * (n - 4)), n <= 4, math.nan)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return kept_positive(self._above.rsample(sample_shape) / self._below.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        a, b, ratio = 0.5 * self.df1, 0.5 * self.df2, self.df1 / self.df2
        constant = (a + b).lgamma() - a.lgamma() - b.lgamma()
        return (
            constant + (a * ratio.log() + (a - 1) * value.log()) - (a + b) * (ratio * value).log1p()
        )
