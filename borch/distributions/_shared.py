"""What several families have in common."""

from __future__ import annotations

from typing import Any, ClassVar

from borch._core.errors import mistake
from borch._core.shapes import Size
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Distribution, Param, Shape
from borch.distributions.utils import broadcast_all, lazy_property, logits_to_probs, probs_to_logits
from borch.nn import functional as F


class Chances(Distribution):
    """A family that is given either `probs` or `logits`, and derives the other when asked."""

    _is_binary: ClassVar[bool]

    def _one_of(self, probs: Param, logits: Param) -> tuple[str, Param]:
        if (probs is None) == (logits is None):
            message = "Either `probs` or `logits` must be specified, but not both."
            raise mistake(ValueError, message, "distribution.probs_or_logits")
        self._given = "logits" if probs is None else "probs"
        return self._given, logits if probs is None else probs

    @property
    def _param(self) -> Tensor:
        return getattr(self, self._given)

    @property
    def param_shape(self) -> Size:
        return self._param.shape

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs, self._is_binary)

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self.logits, self._is_binary)


class BinaryChances(Chances):
    """Built on trials that succeed with chance `probs`, or with log-odds `logits`."""

    arg_constraints: ClassVar = {"probs": constraints.unit_interval, "logits": constraints.real}
    _is_binary = True

    def __init__(
        self,
        probs: Param | None = None,
        logits: Param | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._start_trials(probs, logits, validate_args)

    def _start_trials(
        self, probs: Param, logits: Param, validate_args: bool | None, total_count: Param = None
    ) -> None:
        name, chances = self._one_of(probs, logits)
        if total_count is None:
            self._start(validate_args, **{name: chances})
        else:
            count, chances = broadcast_all(total_count, chances)
            self._start(validate_args, total_count=count.type_as(chances), **{name: chances})

    def _surprise(self, outcome: Tensor) -> Tensor:
        """Minus the log-probability of a trial's outcome."""
        logits, outcome = broadcast_all(self.logits, outcome)
        return F.binary_cross_entropy_with_logits(logits, outcome, reduction="none")


class CategoryChances(Chances):
    """Built on a choice between the categories along the last dimension of its parameter."""

    arg_constraints: ClassVar = {"probs": constraints.simplex, "logits": constraints.real_vector}
    _is_binary = False

    def _start_choice(self, probs: Param, logits: Param, validate_args: bool | None) -> None:
        name, chances = self._one_of(probs, logits)
        if chances.dim() < 1:
            raise mistake(ValueError, f"`{name}` parameter must be at least one-dimensional.")
        vars(self)[name] = (
            chances - chances.logsumexp(-1, True)
            if probs is None
            else chances / chances.sum(-1, True)
        )
        self._num_events = chances.shape[-1]
        Distribution.__init__(self, chances.shape[:-1], (), validate_args)


class OverCategorical(Distribution):
    """A family of vectors with one entry for each category of an inner Categorical."""

    arg_constraints: ClassVar = CategoryChances.arg_constraints

    def _start_over(self, categorical: Any, validate_args: bool | None) -> None:
        self._categorical = categorical
        Distribution.__init__(
            self, categorical.batch_shape, categorical.param_shape[-1:], validate_args
        )

    @property
    def probs(self) -> Tensor:
        return self._categorical.probs

    @property
    def logits(self) -> Tensor:
        return self._categorical.logits

    @property
    def param_shape(self) -> Size:
        return self._categorical.param_shape


class LocationScale(Distribution):
    """A standard distribution, stretched by `scale` and moved to `loc`, where it peaks."""

    arg_constraints: ClassVar = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    loc: Tensor
    scale: Tensor

    def __init__(self, loc: Param, scale: Param, validate_args: bool | None = None) -> None:
        self._start(validate_args, loc=loc, scale=scale)

    @property
    def mode(self) -> Tensor:
        return self.loc

    def _noise(self, sample_shape: Shape) -> Tensor:
        """Memory for the standard draws."""
        return self.loc.new_empty(self._extended_shape(sample_shape))
