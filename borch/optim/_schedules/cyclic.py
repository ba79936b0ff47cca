"""Schedules that go up and down."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

from borch._core.errors import mistake
from borch.optim._schedules.base import (
    GroupwiseScheduler,
    callable_state,
    checked_optimizer,
    per_group,
    require,
    set_rate,
)
from borch.optim.optimizer import Optimizer

PerGroup = float | list[float]


def _require_count(name: str, value: object) -> None:
    require(
        isinstance(value, int) and value > 0, f"Expected positive integer {name}, but got {value}"
    )


def check_anneal_strategy(name: str) -> None:
    require(
        name in ("cos", "linear"),
        f"anneal_strategy must be one of 'cos' or 'linear', instead got {name}",
    )


class _WithMomentum(GroupwiseScheduler):
    """Can move the momentum against the rate. For Adam's family that is the first beta."""

    def _start_momentum(
        self, base: PerGroup, peak: PerGroup, last_epoch: int
    ) -> tuple[list[float], list[float]]:
        self.use_beta1 = "betas" in self.optimizer.defaults
        require(
            self.use_beta1 or "momentum" in self.optimizer.defaults,
            "optimizer must support momentum or beta1 with `cycle_momentum` option enabled",
        )
        bases = per_group(self.optimizer, "base_momentum", base)
        peaks = per_group(self.optimizer, "max_momentum", peak)
        for index, group in enumerate(self.optimizer.param_groups if last_epoch == -1 else ()):
            group.update(max_momentum=peaks[index], base_momentum=bases[index])
        return bases, peaks

    def _set_momentum(self, index: int, momentum: float) -> None:
        group = self.optimizer.param_groups[index]
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


class CyclicLR(_WithMomentum):
    """Takes the rate from `base_lr` to `max_lr` and back in straight lines, again and again."""

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: PerGroup,
        max_lr: PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.8,
        max_momentum: PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        self.optimizer = checked_optimizer(optimizer)
        bases = per_group(optimizer, "base_lr", base_lr)
        self.max_lrs = per_group(optimizer, "max_lr", max_lr)
        self.total_size = float(
            step_size_up + (step_size_up if step_size_down is None else step_size_down)
        )
        self.step_ratio = step_size_up / self.total_size
        if scale_fn is None:
            require(
                mode in ("triangular", "triangular2", "exp_range"),
                "mode is invalid and scale_fn is None",
            )
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        self.mode, self.gamma, self._scale_fn_custom = mode, gamma, scale_fn
        self.scale_mode, self.cycle_momentum = scale_mode, cycle_momentum
        if cycle_momentum:
            momentums = self._start_momentum(base_momentum, max_momentum, last_epoch)
            self.base_momentums, self.max_momentums = momentums
        for index, group in enumerate(optimizer.param_groups if last_epoch == -1 else ()):
            set_rate(group, bases[index])
        super().__init__(optimizer, last_epoch)
        self.base_lrs = bases

    def scale_fn(self, x: float) -> float:
        """The share of the full swing in cycle `x`, or at iteration `x`."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "triangular2":
            return 1 / 2.0 ** (x - 1)
        return self.gamma**x if self.mode == "exp_range" else 1.0

    def _rate(self, index: int, rate: Any) -> Any:
        position = 1 + self.last_epoch / self.total_size
        cycle, turn = math.floor(position), self.step_ratio
        phase = position - cycle
        height = phase / turn if phase <= turn else (phase - 1) / (turn - 1)
        share = self.scale_fn(cycle if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            peak = self.max_momentums[index]
            self._set_momentum(index, peak - (peak - self.base_momentums[index]) * height * share)
        return self.base_lrs[index] + (self.max_lrs[index] - self.base_lrs[index]) * height * share

    def state_dict(self) -> dict[str, Any]:
        """Return everything but the optimizer and the scaling function."""
        state = super().state_dict()
        state["_scale_fn_custom"] = callable_state(state.pop("_scale_fn_custom"))
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Continue from what `state_dict` returned, with this scheduler's own function."""
        if state_dict["_scale_fn_custom"] is not None:
            vars(self._scale_fn_custom).update(state_dict["_scale_fn_custom"])
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})


class OneCycleLR(_WithMomentum):
    """Takes the rate up to `max_lr` once, and then far below its start. Step after each batch."""

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.85,
        max_momentum: PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        self.optimizer = checked_optimizer(optimizer)
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                message = "You must define either total_steps OR (epochs AND steps_per_epoch)"
                raise mistake(ValueError, message, "optim.schedule")
            _require_count("epochs", epochs)
            _require_count("steps_per_epoch", steps_per_epoch)
            total_steps = epochs * steps_per_epoch
        _require_count("total_steps", total_steps)
        require(
            isinstance(pct_start, float) and 0 <= pct_start <= 1,
            f"Expected float between 0 and 1 pct_start, but got {pct_start}",
        )
        check_anneal_strategy(anneal_strategy)
        self.total_steps = total_steps
        self._schedule_phases = _phases(total_steps, pct_start, three_phase)
        self._anneal_func_type, self.cycle_momentum = anneal_strategy, cycle_momentum
        peaks = per_group(optimizer, "max_lr", max_lr)
        for index, group in enumerate(optimizer.param_groups if last_epoch == -1 else ()):
            start = peaks[index] / div_factor
            group.update(initial_lr=start, max_lr=peaks[index], min_lr=start / final_div_factor)
        if cycle_momentum:
            self._start_momentum(base_momentum, max_momentum, last_epoch)
        super().__init__(optimizer, last_epoch)

    def _between(self, start: float, end: float, progress: float) -> float:
        if self._anneal_func_type == "linear":
            return (end - start) * progress + start
        return end + (start - end) / 2.0 * (math.cos(math.pi * progress) + 1)

    def _rate(self, index: int, rate: Any) -> Any:
        step, phases = self.last_epoch, self._schedule_phases
        if step > self.total_steps:
            message = f"Tried to step {step} times. The specified number of total steps is {self.total_steps}"
            raise mistake(ValueError, message, "optim.too_many_steps", total=self.total_steps)
        finished = list(itertools.takewhile(lambda phase: step > phase["end_step"], phases[:-1]))
        phase, begin = phases[len(finished)], finished[-1]["end_step"] if finished else 0.0
        group, progress = (
            self.optimizer.param_groups[index],
            (step - begin) / (phase["end_step"] - begin),
        )
        if self.cycle_momentum:
            ends = group[phase["start_momentum"]], group[phase["end_momentum"]]
            self._set_momentum(index, self._between(*ends, progress))
        return self._between(group[phase["start_lr"]], group[phase["end_lr"]], progress)


def _phases(total_steps: int, rising: float, three_phase: bool) -> list[dict[str, Any]]:
    """The legs between turning points. Rates and momentums are named by their keys in a group."""
    turns = [
        (0, "initial_lr", "max_momentum"),
        (rising * total_steps - 1, "max_lr", "base_momentum"),
        *[(2 * rising * total_steps - 2, "initial_lr", "max_momentum")] * bool(three_phase),
        (total_steps - 1, "min_lr", "max_momentum"),
    ]
    keys = "end_step", "start_lr", "end_lr", "start_momentum", "end_momentum"
    return [
        dict(zip(keys, (end[0], start[1], end[1], start[2], end[2]), strict=True))
        for start, end in itertools.pairwise(turns)
    ]


class CosineAnnealingWarmRestarts(GroupwiseScheduler):
    """Follows half a cosine down to `eta_min` and jumps back, in periods that grow by `T_mult`."""

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        _require_count("T_0", T_0)
        require(
            isinstance(T_mult, int) and T_mult >= 1,
            f"Expected integer T_mult >= 1, but got {T_mult}",
        )
        require(
            isinstance(eta_min, float | int),
            f"Expected float or int eta_min, but got {eta_min} of type {type(eta_min)}",
        )
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def _rate(self, index: int, rate: Any) -> Any:
        height = 1 + math.cos(math.pi * self.T_cur / self.T_i)
        return self.eta_min + (self.base_lrs[index] - self.eta_min) * height / 2

    def step(self, epoch: Any = None) -> None:
        """Move on by one epoch, or go to `epoch`, which may be fractional."""
        if epoch is None and self.last_epoch >= 0:
            epoch = self.last_epoch + 1
            restarts, self.T_cur = divmod(self.T_cur + 1, self.T_i)
            self.T_i *= self.T_mult if restarts else 1
        else:
            epoch = 0 if epoch is None else epoch
            require(epoch >= 0, f"Expected non-negative epoch, but got {epoch}")
            self._locate(epoch)
        self._move_to(math.floor(epoch), jumped=False)

    def _locate(self, epoch: float) -> None:
        first, growth = self.T_0, self.T_mult
        if growth == 1 or epoch < first:
            self.T_i, self.T_cur = first, epoch % first
            return
        periods = int(math.log(epoch / first * (growth - 1) + 1, growth))
        self.T_i = first * growth**periods
        self.T_cur = epoch - (self.T_i - first) / (growth - 1)
