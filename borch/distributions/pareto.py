"""The Pareto distribution."""

from __future__ import annotations

from typing import ClassVar

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.constraints import Constraint
from borch.distributions.distribution import Param
from borch.distributions.exponential import Exponential
from borch.distributions.transformed_distribution import TransformedDistribution
from borch.distributions.transforms import AffineTransform, ExpTransform
from borch.distributions.utils import broadcast_all

__getattr__ = module_getattr(__name__)


class Pareto(TransformedDistribution):
    """Values from `scale` up, with a tail that falls as the power `alpha`."""

    arg_constraints: ClassVar = {"alpha": constraints.positive, "scale": constraints.positive}

    def __init__(self, scale: Param, alpha: Param, validate_args: bool | None = None) -> None:
        self.scale, self.alpha = broadcast_all(scale, alpha)
        steps = [ExpTransform(), AffineTransform(0, self.scale)]
        super().__init__(Exponential(self.alpha, validate_args), steps, validate_args)

    @constraints.dependent_property
    def support(self) -> Constraint:
        return constraints.greater_than_eq(self.scale)

    @property
    def mode(self) -> Tensor:
        return self.scale

    @property
    def mean(self) -> Tensor:
        alpha = self.alpha.clamp(min=1)
        return alpha * self.scale / (alpha - 1)

    @property
    def variance(self) -> Tensor:
        alpha = self.alpha.clamp(min=2)
        return self.scale**2 * alpha / ((alpha - 1) ** 2 * (alpha - 2))

    def entropy(self) -> Tensor:
        return (self.scale / self.alpha).log() + (1 + self.alpha.reciprocal())
