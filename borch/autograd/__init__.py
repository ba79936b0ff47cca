"""Automatic differentiation."""

from borch._core.absent import module_getattr
from borch.autograd._gradients import backward, grad
from borch.autograd.function import Function
from borch.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from borch.autograd.variable import Variable

__all__ = [
    "Function",
    "Variable",
    "backward",
    "enable_grad",
    "grad",
    "inference_mode",
    "no_grad",
    "set_grad_enabled",
]
__getattr__ = module_getattr(__name__)
