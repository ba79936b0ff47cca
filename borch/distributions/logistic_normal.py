"""The logistic-normal distribution."""

from __future__ import annotations

from typing import ClassVar

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Param
from borch.distributions.normal import Normal
from borch.distributions.transformed_distribution import TransformedDistribution
from borch.distributions.transforms import StickBreakingTransform

__getattr__ = module_getattr(__name__)


class LogisticNormal(TransformedDistribution):
    """Vectors of probabilities, made from normal ones by breaking a stick."""

    arg_constraints: ClassVar = Normal.arg_constraints
    support = constraints.simplex

    def __init__(self, loc: Param, scale: Param, validate_args: bool | None = None) -> None:
        normal = Normal(loc, scale, validate_args)
        super().__init__(
            normal if normal.batch_shape else normal.expand([1]),
            StickBreakingTransform(),
            validate_args,
        )

    @property
    def loc(self) -> Tensor:
        return self.base_dist.base_dist.loc

    @property
    def scale(self) -> Tensor:
        return self.base_dist.base_dist.scale
