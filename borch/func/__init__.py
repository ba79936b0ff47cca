"""Function transforms, which nest freely."""

from borch._core.absent import module_getattr
from borch.func._derivatives import grad, grad_and_value, jvp, linearize, vjp
from borch.func._jacobians import hessian, jacfwd, jacrev
from borch.func._modules import functional_call, replace_all_batch_norm_modules_, stack_module_state
from borch.func._vmap import vmap

__all__ = [
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "linearize",
    "replace_all_batch_norm_modules_",
    "stack_module_state",
    "vjp",
    "vmap",
]
__getattr__ = module_getattr(__name__)
