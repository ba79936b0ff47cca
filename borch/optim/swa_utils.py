"""Averaging a model's weights over training."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.autograd.grad_mode import no_grad
from borch.nn.modules import batchnorm
from borch.nn.modules.module import Module
from borch.optim._schedules.base import GroupwiseScheduler, per_group, require
from borch.optim._schedules.cyclic import check_anneal_strategy
from borch.optim.optimizer import Optimizer

__getattr__ = module_getattr(__name__)

Average = Callable[[Tensor, Tensor, Any], Tensor]
InPlaceAverage = Callable[[list[Tensor], list[Tensor], Any], None]


def get_swa_avg_fn() -> Average:
    """Return the function that takes one more tensor into a plain mean."""
    return lambda average, current, count: average + (current - average) / (count + 1)


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    """Return the function that takes one more tensor into an exponential moving average."""
    require(
        0 <= decay <= 1,
        f"Invalid decay value {decay} provided. Please provide a value in [0,1] range.",
    )
    return lambda average, current, count: decay * average + (1 - decay) * current


def _in_place(function: Average) -> InPlaceAverage:
    def update(averages: list[Tensor], currents: list[Tensor], count: Any) -> None:
        with no_grad():
            for average, current in zip(averages, currents, strict=True):
                average.copy_(function(average, current, count))

    return update


def get_swa_multi_avg_fn() -> InPlaceAverage:
    """Like `get_swa_avg_fn`, for lists of tensors, in place."""
    return _in_place(get_swa_avg_fn())


def get_ema_multi_avg_fn(decay: float = 0.999) -> InPlaceAverage:
    """Like `get_ema_avg_fn`, for lists of tensors, in place."""
    return _in_place(get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of `model` that holds the average of the weights given to `update_parameters`."""

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: Average | None = None,
        multi_avg_fn: InPlaceAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn is not None and multi_avg_fn is not None:
            raise mistake(AssertionError, "Only one of avg_fn and multi_avg_fn should be provided")
        self.register_buffer("n_averaged", borch.tensor(0, device=device))
        self.module = copy.deepcopy(model)
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def update_parameters(self, model: Module) -> None:
        """Take in the model's present weights. Buffers are copied, unless `use_buffers`."""
        ours, theirs = (
            [t.detach() for t in (*m.parameters(), *m.buffers())] for m in (self.module, model)
        )
        count = len(ours) if self.use_buffers else len(list(self.module.parameters()))
        if self.n_averaged == 0:
            count = 0
        else:
            update = self.multi_avg_fn or _in_place(self.avg_fn or get_swa_avg_fn())
            update(ours[:count], theirs[:count], self.n_averaged)
        for target, source in zip(ours[count:], theirs[count:], strict=True):
            target.copy_(source)
        self.n_averaged.add_(1)


def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Recompute the running statistics of the batch norms by one pass over `loader`."""
    momentums = {
        norm: norm.momentum for norm in model.modules() if isinstance(norm, batchnorm._BatchNorm)
    }
    if not momentums:
        return
    was_training = model.training
    try:
        for norm in momentums:
            norm.reset_running_stats()
            norm.momentum = None
        model.train()
        for batch in loader:
            inputs = batch[0] if isinstance(batch, list | tuple) else batch
            with no_grad():
                model(inputs if device is None else inputs.to(device))
    finally:
        for norm, momentum in momentums.items():
            norm.momentum = momentum
        model.train(was_training)


class SWALR(GroupwiseScheduler):
    """Takes the rate to `swa_lr` over `anneal_epochs`, and holds it there."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | list[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        check_anneal_strategy(anneal_strategy)
        require(
            isinstance(anneal_epochs, int) and anneal_epochs >= 0,
            f"anneal_epochs must be equal or greater than 0, got {anneal_epochs}",
        )
        for index, target in enumerate(per_group(optimizer, "swa_lr", swa_lr)):
            optimizer.param_groups[index]["swa_lr"] = target
        self._anneal_strategy, self.anneal_epochs = anneal_strategy, anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _share_at(self, step: int) -> float:
        progress = max(0, min(1, step / max(1, self.anneal_epochs)))
        return (
            (1 - math.cos(math.pi * progress)) / 2 if self._anneal_strategy == "cos" else progress
        )

    def _rate(self, index: int, rate: Any) -> Any:
        target = self.optimizer.param_groups[index]["swa_lr"]
        step = max(self._step_count - 1, 0 if self.anneal_epochs else 1)
        before, now = self._share_at(step - 1), self._share_at(step)
        start = target if before == 1 else (rate - before * target) / (1 - before)
        return target * now + start * (1 - now)
