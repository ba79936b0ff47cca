"""The Adafactor optimizer."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core.dtypes import Array
from borch._core.tensor import Tensor, wrap
from borch._kernels import optimizers as kernels
from borch.optim._rule import (
    RuleOptimizer,
    bad_option,
    buffer,
    check_at_least,
    count_step,
)
from borch.optim.optimizer import Group, ParamsT


def _averaged(state: dict[str, Any], name: str, sample: Array, weight: float) -> Array:
    if name not in state:
        state[name] = wrap(np.zeros_like(sample))
    kernels.blend(state[name]._array, sample, weight)
    return state[name]._array


class Adafactor(RuleOptimizer):
    """Like RMSprop, but keeps the mean squares of a matrix only by row and by column."""

    _options = "lr beta2_decay eps d weight_decay foreach maximize"
    _fits_complex = False

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        check_at_least("Learning rate", lr)
        if not beta2_decay <= 0:
            message = f"beta2_decay should be <= 0 but is: {beta2_decay}"
            raise bad_option(message, "beta2_decay", beta2_decay)
        check_at_least("epsilon1", eps[0] or 0)
        check_at_least("epsilon2", eps[1])
        check_at_least("Clipping threshold d", d, 1)
        check_at_least("weight_decay", weight_decay)
        self._configure(params, locals())

    def _update(self, group: Group, param: Tensor, weights: Array, grad: Array) -> None:
        state, lr = self.state[param], float(group["lr"])
        step = count_step(state)
        floor, least_size = group["eps"]
        floor = float(np.spacing(weights.dtype.type(1)) if floor is None else floor)
        rate = max(least_size, kernels.root_mean_square(weights)) * min(lr, step**-0.5)
        kernels.scale(weights, 1 - lr * float(group["weight_decay"]))
        freshness, squares = step ** float(group["beta2_decay"]), grad * grad
        if grad.ndim > 1:
            rows = _averaged(state, "row_var", squares.mean(-1, keepdims=True), freshness)
            columns = _averaged(state, "col_var", squares.mean(-2, keepdims=True), freshness)
            variance = rows * columns / np.maximum(rows.mean(-2, keepdims=True), floor)
        else:
            variance = buffer(state, "variance", param)
            kernels.blend(variance, squares, freshness)
        move = 1 / np.sqrt(np.maximum(variance, floor * floor)) * grad
        excess = max(1.0, kernels.root_mean_square(move) / group["d"])
        kernels.add_scaled(weights, move, -float(rate / excess))
