"""The top-level forms of linear algebra. Most are older spellings of what `torch.linalg` has."""

from __future__ import annotations

import importlib
from typing import Any

from borch._core.elementwise import conj
from borch._core.errors import mistake, warn
from borch._core.outputs import result_type
from borch._core.public import function, method, op
from borch._core.tensor import Tensor

_SVD = result_type("svd", "U", "S", "V")
_QR = result_type("qr", "Q", "R")
_GEQRF = result_type("geqrf", "a", "tau")
_SLOGDET = result_type("slogdet", "sign", "logabsdet")
_LU_WITH_INFO = result_type("_lu_with_info", "LU", "pivots", "info")
_LU_UNPACK = result_type("lu_unpack", "P", "L", "U")
_TRIANGULAR_SOLVE = result_type("triangular_solve", "solution", "cloned_coefficient")


def _load(module: str) -> Any:
    return importlib.import_module(f"borch._ops._lazy.linalg.{module}")


def _deprecated(old: str, new: str) -> None:
    warn(
        f"torch.{old} is deprecated in favor of torch.linalg.{new} and will be removed in a future "
        "PyTorch release.",
        once=True,
    )


@op(out="exact")
def inverse(input: Tensor) -> Any:
    """The inverse of each square matrix."""
    return _load("solvers").inv(input)


@op()
def pinverse(input: Tensor, rcond: float = 1e-15) -> Any:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as zero."""
    return _load("least_squares").pinv(input, rcond)


@op()
def det(input: Tensor) -> Any:
    """The determinant of each square matrix."""
    return _load("determinants").det(input)


@op()
def logdet(input: Tensor) -> Any:
    """The logarithm of each determinant, which is NaN where that is negative."""
    return _load("determinants").logdet(input)


@op(out="exact")
def slogdet(input: Tensor) -> Any:
    """The sign of each determinant and the logarithm of its magnitude."""
    return _SLOGDET(_load("determinants").slogdet(input))


@op(out="exact")
def matrix_power(input: Tensor, n: int) -> Any:
    """Each square matrix multiplied by itself `n` times; for negative `n`, its inverse."""
    return _load("products").matrix_power(input, n)


@op()
def matrix_exp(input: Tensor) -> Any:
    """The exponential of each square matrix."""
    return _load("products").matrix_exp(input)


@function(out="exact")
def chain_matmul(*matrices: Any) -> Any:
    """The older form of `linalg.multi_dot`."""
    _deprecated("chain_matmul", "multi_dot")
    if not matrices:
        raise mistake(RuntimeError, "chain_matmul(): Expected one or more matrices")
    for each in matrices:
        if isinstance(each, Tensor) and each.ndim != 2:
            raise mistake(RuntimeError, f"Tensor dimension is {each.ndim}, expected 2 instead.")
    if len(matrices) == 1 and isinstance(matrices[0], Tensor):
        return matrices[0].clone()
    return _load("products").multi_dot(matrices)


@op(out="exact")
def svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> Any:
    """The older form of `linalg.svd`: reduced by default, and with `V` in place of `Vh`."""
    if input.ndim < 2:
        problem = (
            f"input should have at least 2 dimensions, but has {input.ndim} dimensions instead"
        )
        raise mistake(RuntimeError, f"linalg.svd: {problem}", "linalg.rank", ndim=input.ndim)
    if compute_uv:
        left, values, right = _load("singular").svd(input, not some)
        return _SVD((left, values, conj(right.mT)))
    left, right = (input.new_zeros(*input.shape[:-2], side, side) for side in input.shape[-2:])
    return _SVD((left, _load("singular").svdvals(input), right.mT))


@function()
def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> Any:
    """`U`, `S` and `V` for about the `q` largest singular values of `A - M`, by random sampling."""
    rank, refinements = 6 if q is None else q, 2 if niter is None else niter
    return _load("singular").randomised_svd(A if M is None else A - M, rank, refinements)


@function()
def pca_lowrank(A: Tensor, q: int | None = None, center: object = True, niter: int = 2) -> Any:
    """`svd_lowrank` of centred rows. The columns of `V` are the first `q` principal directions."""
    rows, columns = A.shape[-2:]
    most = min(rows, columns)
    if q is not None and not 0 <= q <= most:
        problem = f"must be non-negative integer and not greater than min(m, n)={most}"
        raise mistake(ValueError, f"q(={q}) {problem}")
    if niter < 0:
        raise mistake(ValueError, f"niter(={niter}) must be non-negative integer")
    return svd_lowrank(
        A, min(6, most) if q is None else q, niter, A.mean(-2, True) if center else None
    )


@op(out="exact")
def qr(input: Tensor, some: bool = True) -> Any:
    """The older form of `linalg.qr`."""
    _deprecated("qr", "qr")
    return _QR(_load("qr").qr(input, "reduced" if some else "complete"))


@op(out="cast")
def geqrf(input: Tensor) -> Any:
    """The QR factorisation as LAPACK packs it: R above Householder vectors, and their weights."""
    return _GEQRF(_load("qr").geqrf(input))


@op(out="cast")
def orgqr(input: Tensor, input2: Tensor) -> Any:
    """The `Q` of the two results of `geqrf`."""
    return _load("qr").householder_product(input, input2)


@op(out="exact", grad_fn="OrmqrBackward0")
def ormqr(
    input: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False
) -> Any:
    """Multiply `input3` by the `Q` of the two results of `geqrf`, or by its adjoint."""
    return _load("qr").ormqr(input, input2, input3, left, transpose)


@function(out="exact")
def lu(A: Tensor, pivot: bool = True, get_infos: object = False) -> Any:
    """The older form of `linalg.lu_factor`."""
    _deprecated("lu", "lu_factor")
    factors = _load("lu").factored(A, pivot)
    return _LU_WITH_INFO(factors) if get_infos else factors[:2]


@method(name="lu")
def _lu_method(input: Tensor, pivot: bool = True, get_infos: object = False) -> Any:
    """The older form of `linalg.lu_factor`."""
    return tuple(lu(input, pivot, get_infos))


@function(out="exact", grad_fn="LuUnpackBackward0")
def lu_unpack(
    LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> Any:
    """`P`, `L` and `U` from the results of `linalg.lu_factor`."""
    return _LU_UNPACK(_load("lu").unpacked(LU_data, LU_pivots, unpack_data, unpack_pivots))


@op(out="exact")
def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Any:
    """The older form of `linalg.lu_solve`, which takes the right-hand side first."""
    _deprecated("lu_solve", "lu_solve")
    return _load("lu").lu_solve(LU_data, LU_pivots, input)


@op(out="cast", grad_fn="CholeskyBackward0")
def cholesky(input: Tensor, upper: bool = False) -> Any:
    """The older form of `linalg.cholesky`."""
    _deprecated("cholesky", "cholesky")
    return _load("cholesky").factor_and_info(input, upper, "cholesky")[0]


@op(out="cast")
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Any:
    """The `X` for which `A @ X = input`, where `input2` is the Cholesky factor of `A`."""
    return _load("cholesky").cholesky_solve(input, input2, upper)


@op(out="cast")
def cholesky_inverse(input: Tensor, upper: bool = False) -> Any:
    """The inverse of the matrix whose Cholesky factor is given."""
    return _load("cholesky").cholesky_inverse(input, upper)


@op(out="exact", grad_fn="TriangularSolveBackward0")
def triangular_solve(
    input: Tensor,
    A: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
) -> Any:
    """The older form of `linalg.solve_triangular`. It also returns a copy of `A`."""
    _deprecated("triangular_solve", "solve_triangular")
    return _TRIANGULAR_SOLVE(
        _load("solvers").triangular_solve(input, A, upper, transpose, unitriangular)
    )


def _removed(old: str, new: str, *, as_method: bool = True) -> None:
    def fail(*args: Any, **kwargs: Any) -> Any:
        message = (
            "This function was deprecated since version 1.9 and is now removed.\n"
            f"Use torch.linalg.{new} instead."
        )
        raise mistake(
            RuntimeError, message, "api.removed", name=f"torch.{old}", instead=f"torch.linalg.{new}"
        )

    fail.__doc__ = f"Removed from PyTorch. Use `torch.linalg.{new}`."
    (op if as_method else function)(name=old)(fail)


_removed("eig", "eig")
_removed("symeig", "eigh")
_removed("solve", "solve")
_removed("lstsq", "lstsq")
_removed("matrix_rank", "matrix_rank", as_method=False)
