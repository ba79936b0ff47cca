"""Linear algebra."""

from borch._core.absent import module_getattr
from borch._ops.norms import linalg_norm as norm
from borch._ops.norms import matrix_norm, vector_norm

__getattr__ = module_getattr(__name__)
