"""Mixtures of distributions from one family."""

from __future__ import annotations

from typing import Any, ClassVar

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.categorical import Categorical
from borch.distributions.constraints import Constraint
from borch.distributions.distribution import Distribution, Shape

__getattr__ = module_getattr(__name__)


def _check_mixable(mixture: Any, components: Any) -> None:
    if not isinstance(mixture, Categorical):
        message = (
            " The Mixture distribution needs to be an  instance of torch.distributions.Categorical"
        )
    elif not isinstance(components, Distribution):
        message = (
            "The Component distribution need to be an instance of torch.distributions.Distribution"
        )
    elif any(
        a != b and 1 not in (a, b)
        for a, b in zip(mixture.batch_shape[::-1], components.batch_shape[-2::-1], strict=False)
    ):
        message = (
            f"`mixture_distribution.batch_shape` ({mixture.batch_shape}) is not compatible with "
            f"`component_distribution.batch_shape`({components.batch_shape[:-1]})"
        )
    elif mixture.logits.shape[-1] != components.batch_shape[-1]:
        message = (
            f"`mixture_distribution component` ({mixture.logits.shape[-1]}) does not equal "
            f"`component_distribution.batch_shape[-1]` ({components.batch_shape[-1]})"
        )
    else:
        return
    raise mistake(ValueError, message)


class MixtureSameFamily(Distribution):
    """Draws from the component, along the last batch dimension, that a Categorical chooses."""

    arg_constraints: ClassVar = {}

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        _check_mixable(mixture_distribution, component_distribution)
        self.mixture_distribution = mixture_distribution
        self.component_distribution = components = component_distribution
        self._component_dim = -1 - len(components.event_shape)
        super().__init__(components.batch_shape[:-1], components.event_shape, validate_args)

    @constraints.dependent_property
    def support(self) -> Constraint:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    def _averaged(self, per_component: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs[(..., *[None] * len(self.event_shape))]
        return (weights * per_component).sum(self._component_dim)

    @property
    def mean(self) -> Tensor:
        return self._averaged(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        offsets = self.component_distribution.mean - self.mean.unsqueeze(self._component_dim)
        return self._averaged(self.component_distribution.variance) + self._averaged(offsets**2)

    def _draw(self, sample_shape: Shape) -> Tensor:
        chosen, dim = self.mixture_distribution.sample(sample_shape), self._component_dim
        draws = self.component_distribution.sample(sample_shape)
        index = chosen[(..., *[None] * -dim)].expand(*chosen.shape, 1, *self.event_shape)
        return draws.gather(dim, index).squeeze(dim)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        logs = self.component_distribution.log_prob(value.unsqueeze(self._component_dim))
        return (logs + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, value: Tensor) -> Tensor:
        return self._averaged(self.component_distribution.cdf(value.unsqueeze(self._component_dim)))

    def __repr__(self) -> str:
        return (
            f"MixtureSameFamily(\n  {self.mixture_distribution},\n  {self.component_distribution})"
        )
