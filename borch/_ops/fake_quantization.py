"""Rounding floats to the levels of an integer type, with a gradient that passes straight through."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.dtypes import Array
from borch._core.errors import mistake
from borch._core.primitive import CONSTANT, Primitive
from borch._core.public import function
from borch._core.tensor import Tensor

_ZERO_POINT_OUTSIDE = "`zero_point` must be between `quant_min` and `quant_max`."


def _fake_quantize(
    input: Array, scale: Array | float, zero_point: Array | int, low: int, high: int
) -> tuple[Array, Array]:
    step, zero = np.asarray(scale, np.float32), np.asarray(zero_point)
    if low > high:
        raise mistake(
            RuntimeError, "`quant_min` should be less than or         equal to `quant_max`."
        )
    whole = zero.dtype.kind in "iu"
    if whole and not ((low <= zero) & (zero <= high)).all():
        raise mistake(RuntimeError, _ZERO_POINT_OUTSIDE)
    scaled, zero = input * (1 / step), zero.astype(np.float32)
    level = np.rint(scaled) + zero if whole else np.rint(scaled + zero)
    kept = np.fmin(np.fmax(level, low), high)
    return (kept - zero).astype(np.float32) * step.astype(input.dtype), kept == level


_by_numbers, _by_tensors, _by_channel = (
    Primitive(
        _fake_quantize, f"FakeQuantizePer{kind}Backward0", input=lambda grad, result: grad * result[1],
        scale=CONSTANT, zero_point=CONSTANT, saves_outputs=[1], widen=True, keep_layout=True,
    )
    for kind in ("TensorAffineCachemask", "TensorAffineCachemaskTensorQparams", "ChannelAffineCachemask")
)  # fmt: skip


@function(overloaded=True)
def fake_quantize_per_tensor_affine(
    input: Tensor, scale: Tensor | float, zero_point: Tensor | int, quant_min: int, quant_max: int
) -> Any:
    """Round to the nearest `(level - zero_point) * scale` whose level is in the given range."""
    dtypes.require_kind(input.dtype, "f", "fake_quantize_tensor_cachemask_kernel_type_handling")
    step = _by_tensors if isinstance(scale, Tensor) else _by_numbers
    parameters = [p.reshape(()) if isinstance(p, Tensor) else p for p in (scale, zero_point)]
    return step(input, *parameters, quant_min, quant_max)[0]


@function()
def fake_quantize_per_channel_affine(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int, quant_min: int, quant_max: int
) -> Any:
    """`fake_quantize_per_tensor_affine` with a scale and zero point for each slice along `axis`."""
    if scale.dtype not in (dtypes.float32, dtypes.bfloat16):
        problem = f"Scale must be Float or BFloat16, found {scale.dtype.title}"
    elif zero_point.dtype not in (dtypes.int32, dtypes.float32, dtypes.float16):
        problem = f"Zero-point must be Int32, Float or Half, found {zero_point.dtype.title}"
    elif scale.ndim != 1 or zero_point.ndim != 1:
        problem = f"{'zero point' if scale.ndim == 1 else 'scale'} should be a 1-D tensor"
    elif len(scale) != len(zero_point):
        problem = "scale and zero-point need to have the same dimensions"
    elif len(scale) != input.size(axis):
        problem = "dimensions of scale and zero-point are not consistent with input tensor"
    elif axis < 0:
        problem = "`axis` must be between 0 and number of dimensions of input"
    else:
        dtypes.require_kind(input.dtype, "f", "fake_quantize_channel_cachemask_cpu_type_handling")
        column = (-1,) + (1,) * (input.ndim - axis - 1)
        zero = zero_point.float() if zero_point.dtype is dtypes.float16 else zero_point
        return _by_channel(
            input, scale.float().reshape(column), zero.reshape(column), quant_min, quant_max
        )[0]
    raise mistake(RuntimeError, problem)
