"""Instance norm, which standardises each channel of each sample alone."""

from __future__ import annotations

from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake, warn
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn.modules.batchnorm import _LazyNormBase, _NormBase

__all__ = [
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
]
__getattr__ = module_getattr(__name__)


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def _check_channels(self, input: Tensor, dim: int) -> None:
        found, subject = input.size(dim), f"input's size at dim={dim}"
        if found == self.num_features:
            return
        if self.affine:
            message = (
                f"expected {subject} to match num_features ({self.num_features}), but got: {found}."
            )
            facts = {"expected": self.num_features, "shape": tuple(input.shape)}
            raise mistake(ValueError, message, "norm.features", **facts)
        warn(
            f"{subject} does not match num_features. You can silence this warning by not passing "
            "in num_features, which is not used because affine=False"
        )

    def forward(self, input: Tensor) -> Any:
        self._check_input_dim(input)
        batched = input.ndim == self._ranks[1]
        self._check_channels(input, int(batched))
        state = self.running_mean, self.running_var, self.weight, self.bias
        by_input = self.training or not self.track_running_stats
        batch = input if batched else input.unsqueeze(0)
        output = F.instance_norm(batch, *state, by_input, self.momentum or 0.0, self.eps)
        return output if batched else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Instance norm of ([batch,] channels, length)."""

    _ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Instance norm of images ([batch,] channels, height, width)."""

    _ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Instance norm of volumes ([batch,] channels, depth, height, width)."""

    _ranks = (4, 5)


class LazyInstanceNorm1d(_LazyNormBase, _InstanceNorm):
    """An InstanceNorm1d that takes `num_features` from its first input."""

    cls_to_become, _ranks = InstanceNorm1d, InstanceNorm1d._ranks


class LazyInstanceNorm2d(_LazyNormBase, _InstanceNorm):
    """An InstanceNorm2d that takes `num_features` from its first input."""

    cls_to_become, _ranks = InstanceNorm2d, InstanceNorm2d._ranks


class LazyInstanceNorm3d(_LazyNormBase, _InstanceNorm):
    """An InstanceNorm3d that takes `num_features` from its first input."""

    cls_to_become, _ranks = InstanceNorm3d, InstanceNorm3d._ranks
