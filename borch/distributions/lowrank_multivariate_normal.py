"""The normal distribution over vectors, with a covariance of low rank plus a diagonal."""

from __future__ import annotations

from typing import ClassVar

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.distribution import Shape
from borch.distributions.multivariate_normal import Gaussian, times
from borch.distributions.utils import _standard_normal

__getattr__ = module_getattr(__name__)


class LowRankMultivariateNormal(Gaussian):
    """Normal vectors with the covariance `cov_factor @ cov_factor.T + diag(cov_diag)`."""

    arg_constraints: ClassVar = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }

    def __init__(
        self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None
    ) -> None:
        if loc.dim() < 1:
            raise mistake(ValueError, "loc must be at least one-dimensional.")
        if cov_factor.shape[-2:-1] != loc.shape[-1:]:
            raise mistake(
                ValueError, f"cov_factor must be a batch of matrices with shape {loc.shape[-1]} x m"
            )
        if cov_diag.shape[-1:] != loc.shape[-1:]:
            raise mistake(
                ValueError, f"cov_diag must be a batch of vectors with shape {loc.shape[-1:]}"
            )
        batch = borch.broadcast_shapes(loc.shape[:-1], cov_factor.shape[:-2], cov_diag.shape[:-1])
        self.cov_factor, self.cov_diag = (
            cov_factor.expand(*batch, -1, -1),
            cov_diag.expand(*batch, -1),
        )
        self._start_at(loc, batch, validate_args)
        self._factor = borch.linalg.cholesky(cov_factor @ cov_factor.mT + cov_diag.diag_embed())

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        shared = _standard_normal((*shape[:-1], self.cov_factor.shape[-1]), self.loc.dtype)
        return (
            self.loc
            + times(self.cov_factor, shared)
            + self.cov_diag.sqrt() * _standard_normal(shape, self.loc.dtype)
        )
