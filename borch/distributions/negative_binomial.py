"""The negative binomial distribution."""

from __future__ import annotations

from typing import ClassVar

import borch
from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions._shared import BinaryChances
from borch.distributions.distribution import Param, Shape
from borch.distributions.gamma import Gamma
from borch.distributions.utils import _masked
from borch.nn import functional as F

__getattr__ = module_getattr(__name__)


class NegativeBinomial(BinaryChances):
    """The number of successes before `total_count` failures."""

    arg_constraints: ClassVar = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer
    total_count: Tensor

    def __init__(
        self,
        total_count: Param,
        probs: Param | None = None,
        logits: Param | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._start_trials(probs, logits, validate_args, total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean / (-self.logits).sigmoid()

    def _draw(self, sample_shape: Shape) -> Tensor:
        return borch.poisson(
            Gamma(self.total_count, (-self.logits).exp(), False).sample(sample_shape)
        )

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        count = self.total_count
        orders = (1 + value).lgamma() - (count + value).lgamma() + count.lgamma()
        one_order = count * F.logsigmoid(-self.logits) + value * F.logsigmoid(self.logits)
        return one_order - _masked(orders, count + value == 0, 0)
