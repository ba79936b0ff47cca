"""The log-normal distribution."""

from __future__ import annotations

from typing import ClassVar

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Param
from borch.distributions.normal import Normal
from borch.distributions.transformed_distribution import TransformedDistribution
from borch.distributions.transforms import ExpTransform

__getattr__ = module_getattr(__name__)


class LogNormal(TransformedDistribution):
    """The exponential of a normal with mean `loc` and standard deviation `scale`."""

    arg_constraints: ClassVar = Normal.arg_constraints
    support = constraints.positive

    def __init__(self, loc: Param, scale: Param, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    @property
    def loc(self) -> Tensor:
        return self.base_dist.loc

    @property
    def scale(self) -> Tensor:
        return self.base_dist.scale

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale**2 / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale**2).exp()

    @property
    def variance(self) -> Tensor:
        return (self.scale**2).expm1() * (2 * self.loc + self.scale**2).exp()

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + self.loc
