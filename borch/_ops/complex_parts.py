"""The parts of complex numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.dtypes import Array
from borch._core.elementwise import Elementwise
from borch._core.errors import mistake
from borch._core.public import attribute, function, op
from borch._core.strides import restrided
from borch._core.tensor import Tensor
from borch._core.views import view_primitive

_conj = Elementwise(np.conjugate, "ConjBackward0", input=lambda grad: grad.conj())


@op()
def conj(input: Tensor) -> Any:
    """The complex conjugate. A real tensor is returned as it is."""
    return _conj(input) if input.dtype.is_complex else input


@view_primitive("ViewAsRealBackward0", input=lambda grad: _view_as_complex(grad.contiguous()))
def _view_as_real(input: Array) -> Array:
    return input[..., None].view(input.real.dtype)


@view_primitive("ViewAsComplexBackward0", input=lambda grad: _view_as_real(grad))
def _view_as_complex(input: Array) -> Array:
    paired = input.view(dtypes.TO_NUMPY[dtypes.FROM_NUMPY[input.dtype].to_complex()])
    return restrided(paired, input.shape[:-1], input.strides[:-1])


@function()
def view_as_real(input: Tensor) -> Any:
    """View complex numbers as pairs of reals in a new last dimension."""
    if not input.dtype.is_complex:
        raise mistake(RuntimeError, "view_as_real is only supported for complex tensors")
    return _view_as_real(input)


@function()
def view_as_complex(input: Tensor) -> Any:
    """View pairs of reals in the last dimension as complex numbers."""
    if not input.dtype.is_floating_point or input.dtype is dtypes.bfloat16:
        problem = (
            "view_as_complex is only supported for half, float and double tensors, "
            f"but got a tensor of scalar type: {input.dtype.title}"
        )
    elif not input.ndim:
        problem = "Input tensor must have one or more dimensions"
    elif input.shape[-1] != 2:
        problem = "Tensor must have a last dimension of size 2"
    elif input.stride(-1) != 1:
        problem = "Tensor must have a last dimension with stride 1"
    elif any(
        step % 2 and size > 1 for step, size in zip(input.stride()[:-1], input.shape, strict=False)
    ):
        problem = "Tensor must have a stride divisible by 2 for all but last dimension"
    elif input.storage_offset() % 2:
        problem = "Tensor must have a storage_offset divisible by 2"
    else:
        return _view_as_complex(input)
    raise mistake(RuntimeError, problem)


@function()
@attribute()
def real(input: Tensor) -> Any:
    """A view of the real parts."""
    return _view_as_real(input).select(-1, 0) if input.dtype.is_complex else input


@function()
@attribute()
def imag(input: Tensor) -> Any:
    """A view of the imaginary parts."""
    if not input.dtype.is_complex:
        raise mistake(RuntimeError, "imag is not implemented for tensors with non-complex dtypes.")
    return _view_as_real(input).select(-1, 1)
