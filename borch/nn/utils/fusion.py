"""Folding a batch norm in evaluation mode into the layer before it."""

from __future__ import annotations

import copy
from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.parameter import Parameter
from borch._core.tensor import Tensor

__getattr__ = module_getattr(__name__)


def fuse_conv_bn_weights(
    conv_w: Tensor,
    conv_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
    transpose: bool = False,
) -> tuple[Parameter, Parameter]:
    """The weight and bias of one convolution that also does the batch norm's work."""
    scale = (bn_rv + bn_eps).rsqrt() * (1 if bn_w is None else bn_w)
    bias = ((0 if conv_b is None else conv_b) - bn_rm) * scale + (0 if bn_b is None else bn_b)
    weight = conv_w * scale.reshape([-1 if d == transpose else 1 for d in range(conv_w.dim())])
    return (
        Parameter(weight.to(conv_w.dtype), conv_w.requires_grad),
        Parameter(
            bias.to((conv_w if conv_b is None else conv_b).dtype),
            conv_b is not None and conv_b.requires_grad,
        ),
    )


def fuse_linear_bn_weights(
    linear_w: Tensor,
    linear_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor,
    bn_b: Tensor,
) -> tuple[Parameter, Parameter]:
    """The weight and bias of one Linear that also does the batch norm's work."""
    return fuse_conv_bn_weights(linear_w, linear_b, bn_rm, bn_rv, bn_eps, bn_w, bn_b)


def fuse_conv_bn_eval(conv: Any, bn: Any, transpose: bool = False) -> Any:
    """A copy of `conv` that computes `bn(conv(x))`. Both must be in evaluation mode."""
    if conv.training or bn.training:
        raise mistake(AssertionError, "Fusion only for eval!")
    if bn.running_mean is None or bn.running_var is None:
        raise mistake(AssertionError, "bn.running_mean and bn.running_var must not be None")
    fused, norm = copy.deepcopy(conv), (bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias)
    fused.weight, fused.bias = fuse_conv_bn_weights(conv.weight, conv.bias, *norm, transpose)
    return fused


def fuse_linear_bn_eval(linear: Any, bn: Any) -> Any:
    """A copy of `linear` that computes `bn(linear(x))`. Both must be in evaluation mode."""
    if bn.num_features not in (1, linear.out_features):
        message = "To fuse, linear.out_features == bn.num_features or bn.num_features == 1"
        raise mistake(AssertionError, message)
    return fuse_conv_bn_eval(linear, bn)
