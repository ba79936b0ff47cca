"""The Kumaraswamy distribution."""

from __future__ import annotations

from typing import ClassVar

import borch
from borch._core.absent import module_getattr
from borch._core.errors import unsupported
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Param
from borch.distributions.transformed_distribution import TransformedDistribution
from borch.distributions.transforms import AffineTransform, PowerTransform
from borch.distributions.uniform import Uniform
from borch.distributions.utils import broadcast_all, euler_constant

__getattr__ = module_getattr(__name__)


class Kumaraswamy(TransformedDistribution):
    """Shaped much like a Beta, with a `cdf` that has a closed form."""

    arg_constraints: ClassVar = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support = constraints.unit_interval

    def __init__(
        self, concentration1: Param, concentration0: Param, validate_args: bool | None = None
    ) -> None:
        self.concentration1, self.concentration0 = a, b = broadcast_all(
            concentration1, concentration0
        )
        steps = [
            PowerTransform(b.reciprocal()),
            AffineTransform(1.0, -1.0),
            PowerTransform(a.reciprocal()),
        ]
        super().__init__(Uniform(borch.zeros_like(b), 1, validate_args), steps, validate_args)

    def _moment(self, order: int) -> Tensor:
        power, b = 1 + order / self.concentration1, self.concentration0
        return b * (power.lgamma() + b.lgamma() - (power + b).lgamma()).exp()

    @property
    def mean(self) -> Tensor:
        return self._moment(1)

    @property
    def variance(self) -> Tensor:
        return self._moment(2) - self.mean**2

    @property
    def mode(self) -> Tensor:
        raise unsupported("Kumaraswamy.mode", "PyTorch gives NaN for it.")

    def entropy(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        harmonic = (b + 1).digamma() + euler_constant
        return 1 - b.reciprocal() + (1 - a.reciprocal()) * harmonic - a.log() - b.log()
