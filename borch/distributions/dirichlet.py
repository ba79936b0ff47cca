"""The Dirichlet distribution."""

from __future__ import annotations

from typing import Any, ClassVar

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.autograd.function import Function, once_differentiable
from borch.distributions import constraints
from borch.distributions.distribution import Shape
from borch.distributions.exp_family import ExponentialFamily
from borch.nn import functional as F

__getattr__ = module_getattr(__name__)


class _Dirichlet(Function):
    @staticmethod
    def forward(ctx: Any, concentration: Tensor) -> Tensor:
        draw = borch._sample_dirichlet(concentration)
        ctx.save_for_backward(concentration, draw)
        return draw

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        concentration, draw = ctx.saved_tensors
        total = concentration.sum(-1, True).expand_as(draw)
        return borch._dirichlet_grad(draw, concentration, total) * (
            grad - (draw * grad).sum(-1, True)
        )


class Dirichlet(ExponentialFamily):
    """Vectors of probabilities, in proportion to `concentration` on average."""

    arg_constraints: ClassVar = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.dim() < 1:
            raise mistake(ValueError, "`concentration` parameter must be at least one-dimensional.")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def mode(self) -> Tensor:
        excess = (self.concentration - 1).clamp(min=0)
        peak = excess / excess.sum(-1, True)
        corner = F.one_hot(peak.argmax(-1), peak.shape[-1]).to(peak.dtype)
        return corner.where((self.concentration < 1).all(-1, True), peak)

    @property
    def variance(self) -> Tensor:
        total = self.concentration.sum(-1, True)
        return self.concentration * (total - self.concentration) / (total**2 * (total + 1))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return _Dirichlet.apply(self.concentration.expand(self._extended_shape(sample_shape)))

    def _mean_logs(self) -> Tensor:
        return self.concentration.digamma() - self.concentration.sum(-1, True).digamma()

    def _log_density(self, weighted_logs: Tensor) -> Tensor:
        weights = self.concentration
        return weighted_logs.sum(-1) + weights.sum(-1).lgamma() - weights.lgamma().sum(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        self._check(value)
        return self._log_density((self.concentration - 1).xlogy(value))

    def entropy(self) -> Tensor:
        return 0 - self._log_density((self.concentration - 1) * self._mean_logs())
