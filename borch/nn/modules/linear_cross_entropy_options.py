"""The options of `linear_cross_entropy`."""

from __future__ import annotations

import dataclasses
import re

from borch._core.absent import module_getattr
from borch._core.dtypes import DType
from borch._core.errors import mistake

__all__ = ["LinearCrossEntropyOptions"]


@dataclasses.dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """How PyTorch splits the batch to save memory. borch computes the same loss in one piece."""

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: DType | None = None

    def __post_init__(self) -> None:
        size, method, dtype = self.batch_chunk_size, self.chunking_method, self.acc_dtype
        if self.acc_policy not in ("auto", "accurate", "balanced", "compact"):
            raise mistake(ValueError, f"invalid acc_policy: {self.acc_policy!r}")
        if method is not None and not re.fullmatch(r"auto|aspect_ratio(:0*[1-9]\d*)?", method):
            raise mistake(ValueError, f"invalid chunking_method: {method!r}")
        if size is not None and not (isinstance(size, int) and size > 0):
            raise mistake(
                ValueError, f"batch_chunk_size must be positive int or None, got {size!r}"
            )
        if dtype is not None and not (isinstance(dtype, DType) and dtype.is_floating_point):
            choices = "{None, torch.float16, torch.bfloat16, torch.float32, torch.float64}"
            raise mistake(ValueError, f"acc_dtype must be one of {choices}, got {dtype!r}.")


__getattr__ = module_getattr(__name__)
