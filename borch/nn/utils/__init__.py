"""Tools that work on a model's parameters and gradients."""

from borch._core.absent import module_getattr
from borch.nn.utils.clip_grad import (
    clip_grad_norm,
    clip_grad_norm_,
    clip_grad_value_,
    clip_grads_with_norm_,
    get_total_norm,
)
from borch.nn.utils.convert_parameters import parameters_to_vector, vector_to_parameters
from borch.nn.utils.fusion import (
    fuse_conv_bn_eval,
    fuse_conv_bn_weights,
    fuse_linear_bn_eval,
    fuse_linear_bn_weights,
)
from borch.nn.utils.init import skip_init
from borch.nn.utils.spectral_norm import remove_spectral_norm, spectral_norm
from borch.nn.utils.weight_norm import remove_weight_norm, weight_norm

__getattr__ = module_getattr(__name__)
