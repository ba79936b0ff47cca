"""What the built-in optimizers share: option checks, and a step that works on plain arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from borch._core import dtypes
from borch._core.dtypes import Array
from borch._core.errors import mistake, unsupported
from borch._core.mutation import check_writable, mark_written
from borch._core.shapes import broadcast_shape, check_output_shape
from borch._core.state import quiet
from borch._core.tensor import Tensor, wrap
from borch._kernels.optimizers import plus_scaled, scale
from borch.autograd.grad_mode import enable_grad
from borch.optim.optimizer import Group, Optimizer, ParamsT

_TITLES = {"lr": "learning rate", "eps": "epsilon value"}


def bad_option(message: str, name: str, value: Any) -> ValueError:
    return mistake(ValueError, message, "optim.option", name=name, value=str(value))


def invalid(name: str, value: Any) -> ValueError:
    return bad_option(f"Invalid {_TITLES.get(name, f'{name} value')}: {value}", name, value)


def check_non_negative(**options: Any) -> None:
    for name, value in options.items():
        if isinstance(value, Tensor) and value.numel() != 1:
            raise bad_option(f"Tensor {name} must be 1-element", name, value)
        if not 0.0 <= value:  # noqa: SIM300 (the TypeError for a string names its operands in order)
            raise invalid(name, value)


def check_at_least(title: str, value: Any, least: int = 0) -> None:
    if not value >= least:
        raise bad_option(f"{title} should be >= {least} but is: {value}", title, value)


def check_betas(betas: tuple[Any, Any]) -> None:
    for index in (0, 1):
        if not 0.0 <= betas[index] < 1.0:
            message = f"Invalid beta parameter at index {index}: {betas[index]}"
            raise bad_option(message, "betas", betas)


def real_view(array: Array) -> Array:
    """The same memory with a dimension at least, and complex numbers as pairs of real ones."""
    if array.dtype.kind == "c":
        return array[..., None].view(array.real.dtype)
    return array if array.ndim else array[None]


def _check_shape(array: Array, param: Tensor) -> None:
    if array.shape != param._array.shape:
        shape = broadcast_shape(array.shape, param._array.shape)
        check_output_shape(array.shape, shape)
        check_output_shape(param._array.shape, shape)


def _scalar(value: float) -> Tensor:
    is_double = dtypes.get_default_dtype() is dtypes.float64
    return wrap(np.array(value, np.float64 if is_double else np.float32))


def scalar_state(state: dict[str, Any], name: str, start: float) -> Array:
    """A single number that is kept between steps."""
    if name not in state:
        state[name] = _scalar(start)
    return state[name]._array


def count_step(state: dict[str, Any]) -> float:
    """Add one to a parameter's count of steps, and return the count."""
    counter = scalar_state(state, "step", 0)
    counter[()] = count = counter.item() + 1
    return count


def buffer(state: dict[str, Any], name: str, param: Tensor, start: float | Array = 0) -> Array:
    """An array like the parameter that is kept between steps."""
    tensor = state.get(name)
    if tensor is None:
        tensor = state[name] = wrap(np.empty_like(param._array))
        real_view(tensor._array)[...] = start
    _check_shape(tensor._array, param)
    return real_view(tensor._array)


def decayed(group: Group, weights: Array, grad: Array) -> Array:
    """Apply weight decay, to the weights if it is decoupled, and return the gradient to follow."""
    decay = float(group["weight_decay"])
    if decay and group.get("decoupled_weight_decay"):
        scale(weights, 1 - float(group["lr"]) * decay)
    elif decay:
        return plus_scaled(grad, weights, decay)
    return grad


class RuleOptimizer(Optimizer):
    """An optimizer that updates each parameter on its own, by the rule in `_update`."""

    _options: ClassVar[str]  # the keys of a parameter group, in PyTorch's order
    _fits_complex = True

    def _configure(self, params: ParamsT, arguments: dict[str, Any]) -> None:
        if arguments.get("fused") and arguments["foreach"]:
            raise mistake(RuntimeError, "`fused` and `foreach` cannot be `True` together.")
        if arguments.get("differentiable"):
            raise unsupported(
                "An optimizer with differentiable=True",
                "Its steps are not recorded for autograd.",
                "Write the update with tensor ops: `w = w - lr * grad`.",
            )
        super().__init__(params, {name: arguments[name] for name in self._options.split()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Fill in what the checkpoints of older PyTorch versions lack."""
        super().__setstate__(state)
        for name in self._options.split():
            default = self.defaults.get(name)
            for group in self.param_groups if default is None or isinstance(default, bool) else ():
                group.setdefault(name, None if default is None else False)
        for kept in self.state.values():
            for name in ("step", "mu_product", "eta", "mu"):
                if isinstance(kept, dict) and isinstance(kept.get(name), int | float):
                    kept[name] = _scalar(kept[name])

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters once. `closure` recomputes the loss, which is then returned."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        quiet().run(self._update_all)
        return loss

    def _update_all(self) -> None:
        for group in self.param_groups:
            if group.get("capturable"):
                message = "If capturable=True, params and state_steps must be on supported devices: ['cuda', 'xpu', 'hpu', 'privateuseone', 'xla']."
                raise mistake(AssertionError, message, "device.absent", device="cuda")
            maximize = group.get("maximize")
            for param in group["params"]:
                if param._grad is None:
                    continue
                weights, grad = param._array, param._grad._array
                if grad.shape != weights.shape or 0 in weights.strides or param.is_inference():
                    _check_shape(grad, param)
                    check_writable(param)
                if not weights.ndim or weights.dtype.kind == "c":
                    if weights.dtype.kind == "c" and not self._fits_complex:
                        message = f"{type(self).__name__} does not support complex parameters"
                        raise mistake(RuntimeError, message)
                    weights, grad = real_view(weights), real_view(grad)
                self._update(group, param, weights, -grad if maximize else grad)
                mark_written(param)

    def _update(self, group: Group, param: Tensor, weights: Array, grad: Array) -> None:
        """Change `weights`, the elements of `param`, in place. `grad` must be left as it is."""
        raise NotImplementedError
