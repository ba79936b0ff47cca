"""The NAdam optimizer."""

from __future__ import annotations

from borch._core.absent import module_getattr
from borch._core.dtypes import Array
from borch._core.tensor import Tensor
from borch._kernels import optimizers as kernels
from borch.optim._rule import (
    RuleOptimizer,
    check_betas,
    check_non_negative,
    count_step,
    decayed,
    scalar_state,
)
from borch.optim.adam import updated_moments
from borch.optim.optimizer import Group, ParamsT

__getattr__ = module_getattr(__name__)


class NAdam(RuleOptimizer):
    """Adam with Nesterov momentum that grows over the first steps."""

    _options = "lr betas eps weight_decay momentum_decay decoupled_weight_decay maximize foreach capturable differentiable"

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        check_non_negative(lr=lr, eps=eps)
        check_betas(betas)
        check_non_negative(weight_decay=weight_decay, momentum_decay=momentum_decay)
        self._configure(params, locals())

    def _update(self, group: Group, param: Tensor, weights: Array, grad: Array) -> None:
        state, lr = self.state[param], float(group["lr"])
        step, grad = count_step(state), decayed(group, weights, grad)
        beta1, beta2 = map(float, group["betas"])
        now, ahead = (
            beta1 * (1 - 0.5 * 0.96 ** (t * float(group["momentum_decay"])))
            for t in (step, step + 1)
        )
        product = scalar_state(state, "mu_product", 1)
        product *= now
        mean, square = updated_moments(state, param, grad, beta1, beta2)
        spread = kernels.root_plus(square / (1 - beta2**step), float(group["eps"]))
        kernels.add_quotient(weights, grad, spread, -lr * (1 - now) / (1 - product.item()))
        kernels.add_quotient(weights, mean, spread, -lr * ahead / (1 - product.item() * ahead))
