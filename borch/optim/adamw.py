"""The AdamW optimizer."""

from __future__ import annotations

from typing import Any

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.optim.adam import Adam
from borch.optim.optimizer import ParamsT

__getattr__ = module_getattr(__name__)


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly, and stays out of the running means."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        arguments: dict[str, Any] = locals() | {"decoupled_weight_decay": True}
        super().__init__(params, **{name: arguments[name] for name in Adam._options.split()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True
