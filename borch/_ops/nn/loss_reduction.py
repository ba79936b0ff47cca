"""How a loss combines its terms. Below `torch.nn`, PyTorch names the choices by number."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core.dtypes import Array
from borch._core.tensor import Tensor

NONE, MEAN, SUM = range(3)


def reduced(terms: Tensor, reduction: int) -> Any:
    if reduction == MEAN:
        return terms.mean()
    return terms.sum() if reduction == SUM else terms


def reduced_array(terms: Array, reduction: int) -> Any:
    if reduction not in (MEAN, SUM):
        return terms
    if terms.dtype == np.float32:  # weighted terms can cancel, which magnifies a sum's rounding
        total = np.float32(np.add.reduce(terms, None, np.float64))
    else:
        total = np.add.reduce(terms, None, np.float32 if terms.itemsize == 2 else None)
    return (total / terms.size if reduction == MEAN else total).astype(terms.dtype)


def grad_of_terms(grad: Any, count: int, reduction: int) -> Any:
    """The gradient of each of `count` terms, as a tensor or array that broadcasts against them."""
    return grad * (1 / max(count, 1)) if reduction == MEAN else grad
