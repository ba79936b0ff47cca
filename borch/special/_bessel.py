"""The Bessel and Airy functions that have no gradient."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.dtypes import FROM_NUMPY, Array
from borch._core.elementwise import unary
from borch._core.primitive import Kernel
from borch._core.public import Public
from borch._kernels import bessel
from borch._ops.special_functions import NAMESPACED


def _declare(name: str, kernel: Kernel, doc: str, **options: int) -> Public:
    def evaluate(input: Array) -> Any:
        dtypes.require_kind(FROM_NUMPY[input.dtype], "f" * (input.itemsize > 2), f"{name}_cpu")
        return kernel(input, **options)

    return unary(name, evaluate, doc, widen=False, **NAMESPACED)


def _spherical_j0(x: Array) -> Any:
    return np.where(x == 0, 1, np.where(np.isinf(x), 0, np.sin(x) / x))


# fmt: off
airy_ai = _declare("airy_ai", bessel.airy_ai, "The Airy function Ai.")
bessel_j0 = _declare("bessel_j0", bessel.bessel_j, "The Bessel function J of order 0.", order=0)
bessel_j1 = _declare("bessel_j1", bessel.bessel_j, "The Bessel function J of order 1.", order=1)
bessel_y0 = _declare("bessel_y0", bessel.bessel_y, "The Bessel function Y of order 0.", order=0)
bessel_y1 = _declare("bessel_y1", bessel.bessel_y, "The Bessel function Y of order 1.", order=1)
modified_bessel_i0 = _declare("modified_bessel_i0", bessel.modified_i, "The Bessel function I of order 0.", order=0)
modified_bessel_i1 = _declare("modified_bessel_i1", bessel.modified_i, "The Bessel function I of order 1.", order=1)
modified_bessel_k0 = _declare("modified_bessel_k0", bessel.modified_k, "The Bessel function K of order 0.", order=0)
modified_bessel_k1 = _declare("modified_bessel_k1", bessel.modified_k, "The Bessel function K of order 1.", order=1)
scaled_modified_bessel_k0 = _declare("scaled_modified_bessel_k0", bessel.scaled_k, "`exp(x)` times K of order 0.", order=0)
scaled_modified_bessel_k1 = _declare("scaled_modified_bessel_k1", bessel.scaled_k, "`exp(x)` times K of order 1.", order=1)
spherical_bessel_j0 = _declare("spherical_bessel_j0", _spherical_j0, "`sin(x) / x`, and 1 at zero.")
# fmt: on
