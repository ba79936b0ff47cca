"""Schedules that multiply the rate. Most work from its present value, so they can be combined."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from borch._core.errors import mistake
from borch.optim._schedules.base import GroupwiseScheduler, callable_state, per_group, require
from borch.optim.optimizer import Optimizer

Factors = Callable[[int], float] | list[Callable[[int], float]]


class _ByFunction(GroupwiseScheduler):
    """Each subclass has its own `__init__`, so that an error in the arguments names it."""

    def __init__(self, optimizer: Optimizer, lr_lambda: Factors, last_epoch: int) -> None:
        problem = "Expected {count} {name}, but got {found}"
        self.lr_lambdas = per_group(optimizer, "lr_lambdas", lr_lambda, problem)
        super().__init__(optimizer, last_epoch)

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the optimizer and the functions."""
        state = super().state_dict()
        state["lr_lambdas"] = [callable_state(each) for each in state.pop("lr_lambdas")]
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Continue from what `state_dict` returned, with this scheduler's own functions."""
        for function, saved in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=False):
            if saved is not None:
                vars(function).update(saved)
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})


class LambdaLR(_ByFunction):
    """The initial rate times `lr_lambda(epoch)`."""

    def __init__(self, optimizer: Optimizer, lr_lambda: Factors, last_epoch: int = -1) -> None:
        super().__init__(optimizer, lr_lambda, last_epoch)

    def _rate(self, index: int, rate: Any) -> Any:
        return self.base_lrs[index] * self.lr_lambdas[index](self.last_epoch)


class MultiplicativeLR(_ByFunction):
    """Multiplies the rate by `lr_lambda(epoch)` at each step."""

    def __init__(self, optimizer: Optimizer, lr_lambda: Factors, last_epoch: int = -1) -> None:
        super().__init__(optimizer, lr_lambda, last_epoch)

    def _rate(self, index: int, rate: Any) -> Any:
        function = self.lr_lambdas[index]
        if not callable(function):
            message = f"lr_lambda should be a function, but got {type(function).__name__}"
            raise mistake(TypeError, message)
        return rate if self._is_initial else rate * function(self.last_epoch)


class _ByFactor(GroupwiseScheduler):
    def _factor(self) -> float:
        """The ratio of this epoch's rate to the last one's."""
        raise NotImplementedError

    def _total_factor(self) -> float:
        """The ratio of this epoch's rate to the initial one."""
        raise NotImplementedError

    def _rate(self, index: int, rate: Any) -> Any:
        return rate * self._factor()

    def _get_closed_form_lr(self) -> list[Any]:
        return [base * self._total_factor() for base in self.base_lrs]


class StepLR(_ByFactor):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        return self.gamma if self.last_epoch and not self.last_epoch % self.step_size else 1

    def _total_factor(self) -> float:
        return self.gamma ** (self.last_epoch // self.step_size)


class MultiStepLR(_ByFactor):
    """Multiplies the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        times = self.milestones[self.last_epoch]
        return self.gamma**times if times else 1

    def _total_factor(self) -> float:
        return self.gamma ** sum(epoch <= self.last_epoch for epoch in self.milestones.elements())


class ConstantLR(_ByFactor):
    """Holds the rate at `factor` times its value for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        require(0 <= factor <= 1, "Constant multiplicative factor expected to be between 0 and 1.")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        if self.last_epoch == 0:
            return self.factor
        return 1.0 / self.factor if self.last_epoch == self.total_iters else 1

    def _total_factor(self) -> float:
        return self.factor + (1 - self.factor if self.last_epoch >= self.total_iters else 0)


class LinearLR(_ByFactor):
    """Takes the rate in a straight line from `start_factor` to `end_factor` times its value."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        require(
            0 < start_factor <= 1,
            "Starting multiplicative factor expected to be greater than 0 and less or equal to 1.",
        )
        require(
            0 <= end_factor <= 1, "Ending multiplicative factor expected to be between 0 and 1."
        )
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        if self.last_epoch == 0:
            return self.start_factor
        if self._is_initial or self.last_epoch > self.total_iters:
            return 1
        rise = self.end_factor - self.start_factor
        return 1.0 + rise / (self.total_iters * self.start_factor + (self.last_epoch - 1) * rise)

    def _total_factor(self) -> float:
        rise = self.end_factor - self.start_factor
        return self.start_factor + rise * min(self.total_iters, self.last_epoch) / self.total_iters


class ExponentialLR(_ByFactor):
    """Multiplies the rate by `gamma` at each step."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self) -> float:
        return 1 if self._is_initial else self.gamma

    def _total_factor(self) -> float:
        return self.gamma**self.last_epoch


class PolynomialLR(_ByFactor):
    """Takes the rate to zero over `total_iters` epochs, as a `power` of the time that is left."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _left_at(self, epoch: int) -> float:
        return 1.0 - min(epoch, self.total_iters) / self.total_iters

    def _factor(self) -> float:
        if self._is_initial or self.last_epoch > self.total_iters:
            return 1
        return (self._left_at(self.last_epoch) / self._left_at(self.last_epoch - 1)) ** self.power

    def _total_factor(self) -> float:
        return self._left_at(self.last_epoch) ** self.power


class CosineAnnealingLR(GroupwiseScheduler):
    """Follows half a cosine down to `eta_min` over `T_max` epochs, and then back up."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def _height_at(self, epoch: int) -> float:
        return 1 + math.cos(math.pi * epoch / self.T_max)

    def _rate(self, index: int, rate: Any) -> Any:
        epoch, floor = self.last_epoch, self.eta_min
        if self._is_initial:
            return rate
        if self._step_count == 1 and epoch > 0:
            return self._get_closed_form_lr()[index]
        if (epoch - 1) % (2 * self.T_max) == self.T_max:  # no ratio leads up from the bottom
            return rate + (self.base_lrs[index] - floor) * (1 - math.cos(math.pi / self.T_max)) / 2
        return self._height_at(epoch) / self._height_at(epoch - 1) * (rate - floor) + floor

    def _get_closed_form_lr(self) -> list[Any]:
        height = self._height_at(self.last_epoch)
        return [self.eta_min + (base - self.eta_min) * height / 2 for base in self.base_lrs]
