"""The schedule that watches a metric."""

from __future__ import annotations

import math
from typing import Any

from borch._core.errors import mistake, warn
from borch.optim._schedules.base import (
    EPOCH_GIVEN,
    LRScheduler,
    checked_optimizer,
    per_group,
    require,
)
from borch.optim.optimizer import Optimizer


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` when a metric has not improved for over `patience` steps."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: list[float] | float = 0,
        eps: float = 1e-8,
    ) -> None:
        require(factor < 1, "Factor should be < 1.0.")
        require(mode in ("min", "max"), f"mode {mode} is unknown!")
        require(threshold_mode in ("rel", "abs"), f"threshold mode {threshold_mode} is unknown!")
        self.factor, self.optimizer = factor, checked_optimizer(optimizer)
        self.default_min_lr = None if isinstance(min_lr, list | tuple) else min_lr
        self.min_lrs = per_group(
            optimizer, "min_lrs", min_lr, "expected {count} {name}, got {found}"
        )
        self.patience, self.cooldown, self.eps = patience, cooldown, eps
        self.last_epoch, self._last_lr = 0, self._column("lr")
        self.mode_worse = math.inf if mode == "min" else -math.inf
        self.mode, self.threshold, self.threshold_mode = mode, threshold, threshold_mode
        self.best, self.cooldown_counter, self.num_bad_epochs = self.mode_worse, 0, 0

    @property
    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def _improves(self, metric: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = self.best * (1.0 + margin) if self.threshold_mode == "rel" else self.best + margin
        return metric < bar if self.mode == "min" else metric > bar

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Take in this epoch's value of the metric, and lower the rates if it is time."""
        metric = float(metrics)
        if epoch is not None:
            warn(EPOCH_GIVEN)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        improved = self._improves(metric)
        self.best = metric if improved else self.best
        self.num_bad_epochs = 0 if improved or self.in_cooldown else self.num_bad_epochs + 1
        self.cooldown_counter -= self.in_cooldown
        rates = self._column("lr")
        if self.num_bad_epochs > self.patience:
            rates = self._lowered(rates)
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._apply(rates)

    def _lowered(self, rates: list[Any]) -> list[Any]:
        if len(rates) != len(self.min_lrs):
            if self.default_min_lr is None:
                message = (
                    f"The number of param groups in the `optimizer` ({len(rates)}) differs from "
                    f"when `ReduceLROnPlateau` was initialized ({len(self.min_lrs)}), usually due "
                    "to a new param group being added to the optimizer."
                )
                raise mistake(RuntimeError, message)
            self.min_lrs = [self.default_min_lr] * len(rates)
        lower = [
            max(float(rate) * self.factor, least)
            for rate, least in zip(rates, self.min_lrs, strict=True)
        ]
        return [
            new if float(old) - new > self.eps else old
            for old, new in zip(rates, lower, strict=True)
        ]
