"""Joins a batch of distributions into one over larger values."""

from __future__ import annotations

from typing import ClassVar

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.constraints import Constraint
from borch.distributions.distribution import Distribution, Shape
from borch.distributions.utils import _sum_rightmost

__getattr__ = module_getattr(__name__)


class Independent(Distribution):
    """Treats the last `reinterpreted_batch_ndims` batch dimensions as part of one value."""

    arg_constraints: ClassVar = {}

    def __init__(
        self,
        base_distribution: Distribution,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        batch, joined = base_distribution.batch_shape, reinterpreted_batch_ndims
        if joined > len(batch):
            message = f"Expected reinterpreted_batch_ndims <= len(base_distribution.batch_shape), actual {joined} vs {len(batch)}"
            raise mistake(ValueError, message)
        self.base_dist, self.reinterpreted_batch_ndims = base_distribution, joined
        self.has_rsample = base_distribution.has_rsample
        self.has_enumerate_support = base_distribution.has_enumerate_support and not joined
        shape, split = base_distribution._extended_shape(), len(batch) - joined
        super().__init__(shape[:split], shape[split:], validate_args)

    @constraints.dependent_property
    def support(self) -> Constraint:
        joined = self.reinterpreted_batch_ndims
        return (
            constraints.independent(self.base_dist.support, joined)
            if joined
            else self.base_dist.support
        )

    @property
    def mean(self) -> Tensor:
        return self.base_dist.mean

    @property
    def mode(self) -> Tensor:
        return self.base_dist.mode

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance

    def _draw(self, sample_shape: Shape) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            raise mistake(
                NotImplementedError, "Enumeration over cartesian product is not implemented"
            )
        return self.base_dist.enumerate_support(expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"
