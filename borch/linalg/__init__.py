"""Linear algebra. A matrix is the last two dimensions of a tensor, and the others are a batch."""

from borch._core.absent import module_getattr
from borch._ops._lazy.linalg.cholesky import (
    cholesky,
    cholesky_ex,
    ldl_factor,
    ldl_factor_ex,
    ldl_solve,
)
from borch._ops._lazy.linalg.determinants import det, slogdet
from borch._ops._lazy.linalg.eigen import eig, eigh, eigvals, eigvalsh
from borch._ops._lazy.linalg.least_squares import cond, lstsq, matrix_rank, pinv
from borch._ops._lazy.linalg.lu import lu, lu_factor, lu_factor_ex, lu_solve
from borch._ops._lazy.linalg.matrices import LinAlgError
from borch._ops._lazy.linalg.products import (
    diagonal,
    matmul,
    matrix_exp,
    matrix_power,
    multi_dot,
    vander,
    vecdot,
)
from borch._ops._lazy.linalg.qr import householder_product, qr
from borch._ops._lazy.linalg.singular import svd, svdvals
from borch._ops._lazy.linalg.solvers import (
    inv,
    inv_ex,
    solve,
    solve_ex,
    solve_triangular,
    tensorinv,
    tensorsolve,
)
from borch._ops.contractions import linalg_cross as cross
from borch._ops.norms import linalg_norm as norm
from borch._ops.norms import matrix_norm, vector_norm

__getattr__ = module_getattr(__name__)
