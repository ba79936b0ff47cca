"""The scheduler's base class. Attribute names are PyTorch's, since they make up its checkpoints."""

from __future__ import annotations

import types
from collections.abc import Iterable
from typing import Any

from borch._core.errors import mistake, warn
from borch._core.tensor import Tensor
from borch.optim.optimizer import Group, Optimizer

_OUT_OF_ORDER = (
    "Detected call of `lr_scheduler.step()` before `optimizer.step()`. In PyTorch 1.1.0 and later, "
    "you should call them in the opposite order: `optimizer.step()` before `lr_scheduler.step()`.  "
    "Failure to do this will result in PyTorch skipping the first value of the learning rate "
    "schedule."
)
EPOCH_GIVEN = (
    "The epoch parameter in `scheduler.step()` was not necessary and is being deprecated where "
    "possible. Please use `scheduler.step()` to step the scheduler."
)


def require(condition: object, message: str) -> None:
    if not condition:
        raise mistake(ValueError, message, "optim.schedule")


def checked_optimizer(optimizer: Optimizer) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        found = type(optimizer).__name__
        raise mistake(TypeError, f"{found} is not an Optimizer", "optim.not_optimizer", found=found)
    return optimizer


def _snapshot(value: Any) -> Any:
    return value.clone() if isinstance(value, Tensor) else value


def set_rate(group: Group, rate: Any) -> None:
    """A rate that is a tensor stays the same tensor."""
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(float(rate))
    else:
        group["lr"] = rate


def per_group(optimizer: Optimizer, name: str, value: Any, problem: str = "") -> list[Any]:
    """One value for each parameter group, from a single value or a list."""
    count = len(optimizer.param_groups)
    if not isinstance(value, list | tuple):
        return [_snapshot(value) for _ in range(count)]
    problem = problem or (
        "{name} must have the same length as optimizer.param_groups. "
        "{name} has {found} values, param_groups has {count}."
    )
    require(len(value) == count, problem.format(name=name, found=len(value), count=count))
    return [_snapshot(each) for each in value]


def callable_state(function: Any) -> dict[str, Any] | None:
    """What a checkpoint keeps of a user's callable: an object's attributes, and no function."""
    is_plain = function is None or isinstance(function, types.FunctionType)
    return None if is_plain else dict(vars(function))


class LRScheduler:
    """Changes an optimizer's learning rates at each `step`. A subclass defines `get_lr`."""

    _get_lr_called_within_step = False
    _is_initial = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = checked_optimizer(optimizer)
        for index, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", _snapshot(group["lr"]))
            elif "initial_lr" not in group:
                message = (
                    f"param 'initial_lr' is not specified in param_groups[{index}] when resuming "
                    "scheduler with last_epoch >= 0."
                )
                raise mistake(KeyError, message, "optim.resume")
        self.base_lrs = self._column("initial_lr")
        self.last_epoch: Any = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        try:
            self.step()
        finally:
            self._is_initial = False

    def _column(self, key: str) -> list[Any]:
        return [_snapshot(group[key]) for group in self.optimizer.param_groups]

    def _apply(self, rates: Iterable[Any]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            set_rate(group, rate)
        self._last_lr = self._column("lr")

    def _move_to(self, epoch: Any, *, jumped: bool) -> None:
        self.last_epoch, self._get_lr_called_within_step = epoch, True
        try:
            rates = getattr(self, "_get_closed_form_lr", self.get_lr)() if jumped else self.get_lr()
        finally:
            self._get_lr_called_within_step = False
        self._apply(rates)

    def _update_lr(self, epoch: int | None = None) -> None:
        self._move_to(self.last_epoch + 1 if epoch is None else epoch, jumped=epoch is not None)

    def step(self, epoch: Any = None) -> None:
        """Move on by one epoch, and set the optimizer's rates for it."""
        if self._step_count == 1 and not self.optimizer._opt_called:
            warn(_OUT_OF_ORDER)
        self._step_count += 1
        if epoch is not None:
            warn(EPOCH_GIVEN)
        self._update_lr(epoch)

    def get_lr(self) -> list[Any]:
        """Work out each group's rate for the current epoch. Only `step` should call this."""
        raise NotImplementedError

    def get_last_lr(self) -> list[Any]:
        """Return the rates that this scheduler set last, one for each parameter group."""
        return self._last_lr

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the optimizer."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Continue from what `state_dict` returned."""
        vars(self).update(state_dict)


class _LRScheduler(LRScheduler):
    """The base class's older name."""


class GroupwiseScheduler(LRScheduler):
    """A scheduler whose `_rate` gives the next rate of one group from its present one."""

    def get_lr(self) -> list[Any]:
        """Work out each group's rate for the current epoch. Only `step` should call this."""
        if not self._get_lr_called_within_step:
            warn(
                "To get the last learning rate computed by the scheduler, please use `get_last_lr()`."
            )
        return [self._rate(index, rate) for index, rate in enumerate(self._column("lr"))]

    def _rate(self, index: int, rate: Any) -> Any:
        raise NotImplementedError
