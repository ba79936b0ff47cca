"""The chi-squared distribution."""

from __future__ import annotations

from typing import Any, ClassVar, Self

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Param, Shape
from borch.distributions.gamma import Gamma

__getattr__ = module_getattr(__name__)


class Chi2(Gamma):
    """The sum of the squares of `df` standard normals."""

    arg_constraints: ClassVar = {"df": constraints.positive}

    def __init__(self, df: Param, validate_args: bool | None = None) -> None:
        super().__init__(0.5 * df, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        return self.concentration * 2

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        wider = super().expand(batch_shape, _instance)
        wider.concentration, wider.rate = (
            self.concentration.expand(batch_shape),
            self.rate.expand(batch_shape),
        )
        return wider
