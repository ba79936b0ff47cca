"""Student's t-distribution."""

from __future__ import annotations

import math
from typing import ClassVar

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.chi2 import Chi2
from borch.distributions.distribution import Distribution, Param, Shape
from borch.distributions.utils import _masked, _standard_normal, broadcast_all

__getattr__ = module_getattr(__name__)


class StudentT(Distribution):
    """Like a normal, with tails that are heavier the fewer the degrees of freedom `df`."""

    arg_constraints: ClassVar = {
        "df": constraints.positive,
        "loc": constraints.real,
        "scale": constraints.positive,
    }
    support = constraints.real
    has_rsample = True
    df: Tensor
    loc: Tensor
    scale: Tensor

    def __init__(
        self, df: Param, loc: Param = 0.0, scale: Param = 1.0, validate_args: bool | None = None
    ) -> None:
        self._chi2 = Chi2(broadcast_all(df, loc, scale)[0])
        self._start(validate_args, df=df, loc=loc, scale=scale)

    @property
    def mean(self) -> Tensor:
        return _masked(self.loc, self.df <= 1, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        finite = self.scale**2 * self.df / (self.df - 2)
        return _masked(_masked(finite, self.df <= 2, math.inf), self.df <= 1, math.nan)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = _standard_normal(self._extended_shape(sample_shape), self.df.dtype)
        return self.loc + self.scale * (
            noise * (self._chi2.rsample(sample_shape) / self.df).rsqrt()
        )

    def _log_normalizer(self) -> Tensor:
        half = 0.5 * self.df
        return (
            self.scale.log()
            + 0.5 * self.df.log()
            + 0.5 * math.log(math.pi)
            + half.lgamma()
            - (half + 0.5).lgamma()
        )

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        standard = (value - self.loc) / self.scale
        return -0.5 * (self.df + 1) * (standard**2 / self.df).log1p() - self._log_normalizer()

    def entropy(self) -> Tensor:
        half = 0.5 * self.df
        return self._log_normalizer() + (half + 0.5) * ((half + 0.5).digamma() - half.digamma())
