"""The gradients of convolutions, as functions of their own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.public import Public, namespaced
from borch._core.shapes import Ints, Shape
from borch._core.tensor import Tensor
from borch._kernels.patches import Window
from borch._ops.complex_parts import conj
from borch._ops.nn.convolution_checks import check_dtypes, checked_geometry
from borch._ops.nn.convolution_steps import convolve_transposed, correlate


def _checked_window(
    shapes: tuple[Shape, Shape],
    rank: int,
    settings: tuple[Ints, Ints, Ints],
    groups: int,
    grad_output: Tensor,
    partner: Tensor,
) -> Window:
    window, count = checked_geometry((*shapes, None), rank, (*settings, 0), groups, False)
    expected = [shapes[0][0], shapes[1][0], *count]
    if list(grad_output.shape) != expected:
        message = f"Expected grad_output of size {expected}, but got {list(grad_output.shape)}"
        raise mistake(RuntimeError, message)
    check_dtypes(grad_output, partner, None, window, False)
    return window


def _declare(rank: int) -> tuple[Public, Public]:
    def of_input(
        input_size: Sequence[int],
        weight: Tensor,
        grad_output: Tensor,
        stride: Ints = 1,
        padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
    ) -> Any:
        """The gradient of a convolution's input, given that of its output."""
        shapes, settings = (tuple(input_size), weight._array.shape), (stride, padding, dilation)
        window = _checked_window(shapes, rank, settings, groups, grad_output, weight)
        return convolve_transposed(grad_output, conj(weight), None, window, groups, shapes[0][2:])

    def of_weight(
        input: Tensor,
        weight_size: Sequence[int],
        grad_output: Tensor,
        stride: Ints = 1,
        padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
    ) -> Any:
        """The gradient of a convolution's weight, given that of its output."""
        shapes, settings = (input._array.shape, tuple(weight_size)), (stride, padding, dilation)
        window = _checked_window(shapes, rank, settings, groups, grad_output, input)
        return correlate(conj(input), grad_output, window, groups)

    return (
        namespaced(name=f"conv{rank}d_input")(of_input),
        namespaced(name=f"conv{rank}d_weight")(of_weight),
    )


conv1d_input, conv1d_weight = _declare(1)
conv2d_input, conv2d_weight = _declare(2)
conv3d_input, conv3d_weight = _declare(3)

__getattr__ = module_getattr(__name__)
