"""Schedules made of other schedules."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import Any

from borch._core.errors import mistake
from borch.optim._schedules.base import LRScheduler, require
from borch.optim._schedules.plateau import ReduceLROnPlateau
from borch.optim.optimizer import Optimizer


class _Composite(LRScheduler):
    def _adopt(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer) -> None:
        name = type(self).__name__
        for index, member in enumerate(schedulers):
            if not hasattr(member, "optimizer"):
                message = f"{name} at index {index} should have `optimizer` as its attribute."
                raise mistake(TypeError, message)
            require(
                not isinstance(member, ReduceLROnPlateau),
                f"{name} does not support `ReduceLROnPlateau` scheduler as it requires additional "
                f"kwargs to be specified when calling `step`, but got one at index {index} in the "
                "given schedulers sequence.",
            )
            require(
                member.optimizer is optimizer,
                f"{name} expects all schedulers to belong to the same optimizer, but got scheduler "
                f"{type(member).__name__} at index {index} has {member.optimizer}, which is "
                f"different from {type(optimizer).__name__}.",
            )
        self._schedulers, self.optimizer = schedulers, optimizer

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the optimizer, with the state of each member."""
        state = super().state_dict()
        state["_schedulers"] = [member.state_dict() for member in state.pop("_schedulers")]
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Continue from what `state_dict` returned."""
        for member, saved in zip(self._schedulers, state_dict["_schedulers"], strict=False):
            member.load_state_dict(saved)
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})


def _rewind(scheduler: LRScheduler) -> None:
    """Take back the step that a scheduler made when it was built."""
    if isinstance(scheduler, _Composite):
        for member in scheduler._schedulers:
            _rewind(member)
    else:
        scheduler.last_epoch -= 1


class SequentialLR(_Composite):
    """Uses each scheduler in turn, changing to the next at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: list[LRScheduler],
        milestones: list[int],
        last_epoch: int = -1,
    ) -> None:
        require(
            len(schedulers), "SequentialLR expects at least one scheduler, but got no scheduler."
        )
        self._adopt(schedulers, optimizer)
        require(
            len(milestones) == len(schedulers) - 1,
            "Sequential Schedulers expects number of schedulers provided to be one more than the "
            f"number of milestone points, but got number of schedulers {len(schedulers)} and the "
            f"number of milestones to be equal to {len(milestones)}",
        )
        self._milestones, self.last_epoch = milestones, last_epoch + 1
        self._apply(self._column("initial_lr"))
        _rewind(self)
        schedulers[0]._initial_step()
        self._last_lr = schedulers[0].get_last_lr()

    def step(self) -> None:  # type: ignore[override]
        """Step the scheduler whose turn it is."""
        self.last_epoch += 1
        turn = bisect.bisect_right(self._milestones, self.last_epoch)
        member = self._schedulers[turn]
        if turn and self._milestones[turn - 1] == self.last_epoch:
            member._update_lr(0)
        else:
            member.step()
        self._last_lr = member.get_last_lr()


class ChainedScheduler(_Composite):
    """Applies all its schedulers at each step, one after another."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        require(
            len(schedulers),
            "ChainedScheduler expects at least one scheduler to be chained, but got no scheduler.",
        )
        self._adopt(schedulers, optimizer or schedulers[0].optimizer)
        self._last_lr = self._column("lr")

    def step(self) -> None:  # type: ignore[override]
        """Step every scheduler."""
        for member in self._schedulers:
            member.step()
        self._last_lr = self._column("lr")
