"""Families whose log-density is linear in their natural parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import borch
from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.distributions.distribution import Distribution
from borch.distributions.utils import _sum_rightmost

__getattr__ = module_getattr(__name__)


class ExponentialFamily(Distribution):
    """A subclass that gives natural parameters and a log-normalizer gets entropy and KL free."""

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        raise NotImplementedError

    @property
    def _mean_carrier_measure(self) -> Any:
        raise NotImplementedError

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        raise NotImplementedError

    def _tangent_at(self, other: Sequence[Tensor] | None = None) -> Tensor:
        """The log-normalizer's tangent plane here, at other natural parameters or at zero."""
        here = [each.detach().requires_grad_() for each in self._natural_params]
        height = self._log_normalizer(*here)
        slopes = borch.autograd.grad(height.sum(), here, create_graph=True)
        for index, slope in enumerate(slopes):
            rise = ((0 if other is None else other[index]) - here[index]) * slope
            height = height + _sum_rightmost(rise, slope.ndim - len(self._batch_shape))
        return height

    def entropy(self) -> Tensor:
        return self._tangent_at() - self._mean_carrier_measure
