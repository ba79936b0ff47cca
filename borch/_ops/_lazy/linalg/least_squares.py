"""Matrices that may lack an inverse: pseudo-inverses, least squares, ranks, condition numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from borch._core.dtypes import Array, Number
from borch._core.errors import mistake
from borch._core.outputs import result_type
from borch._core.primitive import CONSTANT, primitive
from borch._core.public import namespaced
from borch._core.shapes import broadcast_shape
from borch._core.tensor import Tensor
from borch._kernels.linalg.lapack import adjoint, by_columns, diagonal, first_failure
from borch._kernels.linalg.singular import (
    inverse_from,
    significant,
    singular_decomposition,
    singular_values,
)
from borch._kernels.products import matrix_product
from borch._ops._lazy.linalg.eigen import hermitian_spectrum
from borch._ops._lazy.linalg.matrices import (
    check_info,
    has_lapack_dtype,
    is_stack_of_vectors,
    mH,
    or_zeros,
    require,
    require_matrix,
    require_one_dtype,
    require_rank,
    require_square,
)
from borch._ops._lazy.linalg.singular import reject_nan, svdvals
from borch._ops._lazy.linalg.solvers import inverse_and_info
from borch._ops.norms import matrix_norm

_LSTSQ = result_type("linalg_lstsq", "solution", "residuals", "rank", "singular_values")
_FLOATS_ONLY = "This function doesn't handle types other than float and double"


def _pinv_derivative(grad: Tensor, input: Tensor, result: Tensor) -> Any:
    # Multiplied in an order that never forms a square of the longer side.
    if input.shape[-2] < input.shape[-1]:
        return mH(_pinv_derivative(mH(grad), mH(input), mH(result)))
    back, spread, gathered = mH(result), mH(grad) @ (result @ mH(result)), result @ mH(grad)
    inside = gathered - gathered @ (result @ input) - grad @ back
    return back @ inside + spread - input @ (result @ spread)


@primitive("LinalgPinvBackward0", input=_pinv_derivative, atol=CONSTANT, rtol=CONSTANT)
def _pinv(input: Array, atol: Any, rtol: Any, hermitian: bool) -> Any:
    if hermitian:
        values, left = hermitian_spectrum(input, False, True)
        right = adjoint(left)
    else:
        reject_nan(input)
        left, values, right = singular_decomposition(input, False)
    return inverse_from(left, values, right, significant(values, input, atol, rtol))


def _check_tolerances(name: str, input: Tensor, hermitian: bool, **tolerances: Any) -> None:
    if hermitian:
        require_square("linalg.eigh", input)
    for parameter, value in tolerances.items():
        if isinstance(value, Tensor):
            problem = (
                f"{parameter} tensor of complex type is not supported. Got {value.dtype.title}"
            )
            require(not value.dtype.is_complex, f"torch.linalg.{name}: {problem}")
            broadcast_shape((*value.shape, 1), (*input.shape[:-2], 1))


def _require_one_spelling(name: str, older: str, atol: Any, rtol: Any) -> None:
    if atol is not None or rtol is not None:
        problem = f"received an invalid combination of arguments - got {older} with atol or rtol"
        raise mistake(TypeError, f"linalg_{name}() {problem}", "argument.count")


@namespaced(name="linalg_pinv", out="cast", overloaded=True)
def pinv(
    input: Tensor,
    rcond: Tensor | float | None = None,
    hermitian: bool = False,
    *,
    atol: Tensor | float | None = None,
    rtol: Tensor | float | None = None,
) -> Any:
    """The pseudo-inverse. Singular values up to `atol`, or `rtol` times the largest, count as 0."""
    if rcond is not None:
        _require_one_spelling("pinv", "rcond", atol, rtol)
        rtol = rcond
    message = (
        f"linalg.pinv({input.dtype.title}{{{list(input.shape)}}}): expected a tensor with 2 or more "
        "dimensions of float, double, cfloat or cdouble types"
    )
    require_rank(input, message)
    require(has_lapack_dtype(input), message, "dtype.kind", dtype=input.dtype.name, kinds="fc")
    _check_tolerances("pinv", input, hermitian, atol=atol, rtol=rtol)
    return _pinv(input, atol, rtol, hermitian)


@primitive()
def _rank(input: Array, atol: Any, rtol: Any, hermitian: bool) -> Any:
    if not hermitian:
        reject_nan(input)
    values = hermitian_spectrum(input, False, False) if hermitian else singular_values(input)
    return significant(values, input, atol, rtol).sum(-1, np.int64)


@namespaced(name="linalg_matrix_rank", out="cast", overloaded=True)
def matrix_rank(
    input: Tensor,
    tol: Tensor | float | None = None,
    hermitian: bool = False,
    *,
    atol: Tensor | float | None = None,
    rtol: Tensor | float | None = None,
) -> Any:
    """How many singular values exceed both `atol` and `rtol` times the largest."""
    if tol is not None:
        _require_one_spelling("matrix_rank", "tol", atol, rtol)
        atol, rtol = tol, 0.0
    require_matrix("torch.linalg.matrix_rank", input, "input")
    require(has_lapack_dtype(input), _FLOATS_ONLY, "dtype.kind", dtype=input.dtype.name, kinds="fc")
    _check_tolerances("matrix_rank", input, hermitian, atol=atol, rtol=rtol)
    return _rank(input, atol, rtol, hermitian)


@namespaced(name="linalg_cond", out="cast", overloaded=True)
def cond(input: Tensor, p: Number | str | None = None) -> Any:
    """The condition number: the `p`-norm of a matrix times that of its inverse."""
    require_rank(input, "linalg.cond: The input tensor must have at least 2 dimensions.")
    known = p in (None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)
    require(known, f"linalg.cond got an invalid norm type: {p}")
    if not input.numel():
        return input.new_zeros(input.shape[:-2], dtype=input.dtype.to_real())
    if p in (None, 2, -2, "nuc"):
        if p == "nuc":
            require_square("linalg.cond(ord=nuc)", input)
        values = svdvals(input)
        if p == "nuc":
            return values.sum(-1) * values.reciprocal().sum(-1)
        largest, smallest = values[..., :1], values[..., -1:]
        return (smallest / largest if p == -2 else largest / smallest).squeeze(-1)
    require_square(f"linalg.cond(ord={p})", input)
    product = matrix_norm(input, p) * matrix_norm(inverse_and_info(input)[0], p)
    return product.nan_to_num(math.inf, math.inf, -math.inf)


def _lstsq_backward(grads: Any, input: Tensor, b: Tensor, result: Any) -> Any:
    solution, inverse = result[0], _pinv(input, None, None, False)
    slope = or_zeros(grads[0], solution)
    of_input, of_b = _pinv_derivative(slope @ mH(b), input, inverse), mH(inverse) @ slope
    if grads[1] is None or not grads[1].numel():
        return of_input, of_b
    pull = 2 * grads[1].unsqueeze(-2) * (input @ solution - b)
    return of_input + pull @ mH(solution), of_b - pull


@primitive(
    "LinalgLstsqBackward0",
    outputs=2,
    keep_layout=True,
    backward=_lstsq_backward,
    inputs=["input", "b"],
)
def _lstsq(input: Array, b: Array, rcond: float | None, driver: str) -> tuple[Any, ...]:
    name, (rows, columns) = "torch.linalg.lstsq", input.shape[-2:]
    finite = np.isfinite(input).all() and not np.isnan(b).any()
    require(finite, f"{name}: the inputs should not contain infs or NaNs.", "linalg.not_finite")
    if driver == "gels":  # it assumes full rank
        triangle: Any = np.linalg.qr(input if rows >= columns else input.mT, "r")
        zeros = (diagonal(triangle) == 0) & np.expand_dims(input.any((-2, -1)), -1)
        problem = (
            "The least squares solution could not be computed because the input matrix does not "
            "have full rank (error code: {0})."
        )
        check_info(name, first_failure(zeros), problem, "linalg.singular")
        rcond = 0.0
    # Double precision, because going through singular values loses more digits than LAPACK's QR.
    left, values, right = singular_decomposition(
        input.astype(np.result_type(input, np.float64)), False
    )
    rounded = values.astype(input.real.dtype)
    if rcond is not None and rcond < 0:
        rcond = float(np.finfo(rounded.dtype).eps)
    kept = significant(rounded, input, None, rcond)
    solution = matrix_product(inverse_from(left, values, right, kept), b)
    residuals = nothing = np.empty(0, rounded.dtype)
    if rows > columns and driver != "gelsy" and (driver == "gels" or kept.all()):
        residuals = (abs(matrix_product(input, solution) - b) ** 2).sum(-2).astype(rounded.dtype)
    rank = np.empty(0, np.int64) if driver == "gels" else kept.sum(-1, np.int64)
    reported = rounded if driver in ("gelsd", "gelss") else nothing.copy()
    return by_columns(solution.astype(input.dtype)), residuals, rank, reported


@namespaced(name="linalg_lstsq", out="cast", grad_fn="LinalgLstsqBackward0")
def lstsq(
    input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> Any:
    """The shortest `X` that brings `input @ X` nearest to `b`. `driver` decides what else is given."""
    name = "torch.linalg.lstsq"
    require_rank(input, f"{name}: input must have at least 2 dimensions.")
    require(b.ndim, f"{name}: other must have at least 1 dimension.")
    found = "but got input's dtype {0} and other's dtype {1}"
    require_one_dtype(input, b, f"{name}: Expected input and other to have the same dtype, {found}")
    require(
        0 <= input.ndim - b.ndim <= 1,
        f"{name}: input.dim() must be greater or equal to other.dim() and (input.dim() - other.dim()) <= 1",
    )
    vectors = is_stack_of_vectors(input, b)
    right = b.unsqueeze(-1) if vectors else b
    require(
        input.shape[-2] == right.shape[-2],
        f"{name}: input.size(-2) should match other.size({-1 if vectors else -2})",
        "linalg.system", left=tuple(input.shape), right=tuple(b.shape),
    )  # fmt: skip
    broadcast_shape(input.shape[:-2], right.shape[:-2])
    driver = "gelsy" if driver is None else driver.lower()
    drivers = ("gels", "gelsy", "gelsd", "gelss")
    require(
        driver in drivers, f"{name}: parameter `driver` should be one of ({', '.join(drivers)})"
    )
    require(has_lapack_dtype(input), _FLOATS_ONLY, "dtype.kind", dtype=input.dtype.name, kinds="fc")
    solution, *rest = _lstsq(input, right, rcond, driver)
    return _LSTSQ((solution.squeeze(-1) if vectors else solution, *rest))
