"""The distribution of a function of another distribution's values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions._transform import with_event_dim
from borch.distributions.constraints import Constraint
from borch.distributions.distribution import Distribution, Shape
from borch.distributions.independent import Independent
from borch.distributions.transforms import ComposeTransform, Transform
from borch.distributions.utils import _sum_rightmost

__getattr__ = module_getattr(__name__)


class TransformedDistribution(Distribution):
    """Passes the values of `base_distribution` through `transforms`, in order."""

    arg_constraints: ClassVar = {}

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | Sequence[Transform],
        validate_args: bool | None = None,
    ) -> None:
        parts = [transforms] if isinstance(transforms, Transform) else transforms
        if not isinstance(parts, list):
            raise mistake(
                ValueError, f"transforms must be a Transform or list, but was {transforms}"
            )
        if not all(isinstance(part, Transform) for part in parts):
            raise mistake(ValueError, "transforms must be a Transform or a list of Transforms")
        base, whole = base_distribution, ComposeTransform(parts)
        given, needed = base._extended_shape(), whole.domain.event_dim
        if len(given) < needed:
            raise mistake(
                ValueError,
                f"base_distribution needs to have shape with size at least {needed}, but got {given}.",
            )
        shape = whole.forward_shape(given)
        if (wanted := whole.inverse_shape(shape)) != given:
            base = base.expand(wanted[: len(wanted) - len(base.event_shape)])
        if needed > len(base.event_shape):
            base = Independent(base, needed - len(base.event_shape))
        self.base_dist: Any = base
        self.transforms, self.has_rsample = parts, base.has_rsample
        split = len(base.batch_shape)
        super().__init__(shape[:split], shape[split:], validate_args)

    @constraints.dependent_property
    def support(self) -> Constraint:
        if not self.transforms:
            return self.base_dist.support
        return with_event_dim(self.transforms[-1].codomain, len(self.event_shape))

    def _forward(self, value: Tensor) -> Tensor:
        for transform in self.transforms:
            value = transform(value)
        return value

    def _facing(self, share: Tensor) -> Tensor:
        """A share of the mass, counted from the other end if the transforms reverse order."""
        sign = math.prod(transform.sign for transform in self.transforms)
        return share if isinstance(sign, int) and sign == 1 else sign * (share - 0.5) + 0.5

    def _draw(self, sample_shape: Shape) -> Tensor:
        return self._forward(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._forward(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        correction: Any = 0.0
        event_dim = len(self.event_shape)
        for transform in reversed(self.transforms):
            source, spare = transform.inv(value), event_dim - transform.codomain.event_dim
            correction = correction - _sum_rightmost(
                transform.log_abs_det_jacobian(source, value), spare
            )
            value, event_dim = source, spare + transform.domain.event_dim
        return correction + self.base_dist.log_prob(value)

    def cdf(self, value: Tensor) -> Tensor:
        for transform in reversed(self.transforms):
            value = transform.inv(value)
        if self._validate_args:
            self.base_dist._validate_sample(value)
        return self._facing(self.base_dist.cdf(value))

    def icdf(self, value: Tensor) -> Tensor:
        return self._forward(self.base_dist.icdf(self._facing(value)))
