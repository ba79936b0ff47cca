"""The multinomial distribution."""

from __future__ import annotations

import math

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions._shared import OverCategorical
from borch.distributions.binomial import Binomial
from borch.distributions.categorical import Categorical
from borch.distributions.constraints import Constraint
from borch.distributions.distribution import Param, Shape
from borch.distributions.utils import _masked

__getattr__ = module_getattr(__name__)


class Multinomial(OverCategorical):
    """How often each category comes up in `total_count` choices."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Param | None = None,
        logits: Param | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise mistake(NotImplementedError, "inhomogeneous total_count is not supported")
        self.total_count = total_count
        self._start_over(Categorical(probs, logits), validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> Constraint:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.probs * self.total_count

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def _draw(self, sample_shape: Shape) -> Tensor:
        counts = self.probs.new_zeros(self._extended_shape(sample_shape))
        choices = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
        return counts.scatter_add_(-1, choices, counts.new_ones(choices.shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        logs = _masked(self.logits, (value == 0) & (self.logits == -math.inf), 0)
        return (value.sum(-1) + 1).lgamma() - (value + 1).lgamma().sum(-1) + (logs * value).sum(-1)

    def entropy(self) -> Tensor:
        each = Binomial(self.total_count, self.probs)
        counts = each.enumerate_support(False)[1:]
        repeats = (each.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return (
            self.total_count * self._categorical.entropy()
            - math.lgamma(self.total_count + 1)
            + repeats
        )
