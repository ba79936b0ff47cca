"""Fully connected layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn import init
from borch.nn.modules.lazy import LazyModuleMixin
from borch.nn.modules.module import Module
from borch.nn.parameter import Parameter, UninitializedParameter

__all__ = ["Bilinear", "Identity", "LazyLinear", "Linear"]
__getattr__ = module_getattr(__name__)


def blank_parameter(*shape: int, device: Any, dtype: Any) -> Parameter:
    return Parameter(borch.empty(shape, device=device, dtype=dtype))


def add_weight_and_bias(
    layer: Module, shape: Sequence[int], outputs: int, has_bias: bool, **options: Any
) -> None:
    layer.weight = blank_parameter(*shape, **options)
    layer.register_parameter("bias", blank_parameter(outputs, **options) if has_bias else None)


def draw_weight_and_bias(weight: Tensor, bias: Tensor | None) -> None:
    """Draw both uniformly within `1 / sqrt(n)` of zero, where n inputs feed each output."""
    # This slope gives that limit, rounded as it is in PyTorch's seeded weights.
    init.kaiming_uniform_(weight, a=math.sqrt(5))
    if bias is not None:
        inputs = math.prod(weight.shape[1:])
        limit = inputs and 1 / math.sqrt(inputs)
        init.uniform_(bias, -limit, limit)


class Identity(Module):
    """Returns its input. It takes any arguments, so that it can stand in for any layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


class Linear(Module):
    """`input @ weight.T + bias`: maps (..., in_features) to (..., out_features)."""

    weight: Any
    bias: Any

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        shape = (out_features, in_features)
        add_weight_and_bias(self, shape, out_features, bias, device=device, dtype=dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw weight and bias uniformly within `1 / sqrt(in_features)` of zero."""
        draw_weight_and_bias(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"


class NonDynamicallyQuantizableLinear(Linear):
    """A Linear under the name that MultiheadAttention prints and pickles."""


class LazyLinear(LazyModuleMixin, Linear):
    """A Linear that takes `in_features` from its first input."""

    cls_to_become = Linear

    def __init__(
        self, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(0, 0, False)
        self.out_features = out_features
        for name in ("weight", "bias") if bias else ("weight",):
            setattr(self, name, UninitializedParameter(device=device, dtype=dtype))

    def reset_parameters(self) -> None:
        if self.in_features and not self.has_uninitialized_params():
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor) -> None:
        features = input.shape[-1]
        if self.has_uninitialized_params():
            self.in_features = features
            self.weight.materialize((self.out_features, features))
            if self.bias is not None:
                self.bias.materialize((self.out_features,))
            self.reset_parameters()
        elif features != self.weight.shape[-1]:  # the weight came from a state_dict
            message = (
                f"The in_features inferred from input: {features} is not equal to in_features "
                f"from self.weight: {self.weight.shape[-1]}"
            )
            raise mistake(AssertionError, message)
        self.in_features = features


class Bilinear(Module):
    """Output `k` is `input1 @ weight[k] @ input2 + bias[k]`."""

    weight: Any
    bias: Any

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in1_features, self.in2_features = in1_features, in2_features
        self.out_features = out_features
        shape = (out_features, in1_features, in2_features)
        add_weight_and_bias(self, shape, out_features, bias, device=device, dtype=dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw weight and bias uniformly within `1 / sqrt(in1_features)` of zero."""
        if self.in1_features <= 0:
            raise mistake(ValueError, f"in1_features must be > 0, but got {self.in1_features}")
        bound = 1 / math.sqrt(self.in1_features)
        for tensor in (self.weight, self.bias):
            if tensor is not None:
                init.uniform_(tensor, -bound, bound)

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return (
            f"in1_features={self.in1_features}, in2_features={self.in2_features}, "
            f"out_features={self.out_features}, bias={self.bias is not None}"
        )
