"""The Bessel and Airy functions that have no gradient."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core.dtypes import Array
from borch._kernels import bessel
from borch.special._declare import declare


def _spherical_j0(x: Array) -> Any:
    return np.where(x == 0, 1, np.where(np.isinf(x), 0, np.sin(x) / x))


# fmt: off
airy_ai = declare("airy_ai", bessel.airy_ai, "The Airy function Ai.")
bessel_j0 = declare("bessel_j0", bessel.bessel_j, "The Bessel function J of order 0.", order=0)
bessel_j1 = declare("bessel_j1", bessel.bessel_j, "The Bessel function J of order 1.", order=1)
bessel_y0 = declare("bessel_y0", bessel.bessel_y, "The Bessel function Y of order 0.", order=0)
bessel_y1 = declare("bessel_y1", bessel.bessel_y, "The Bessel function Y of order 1.", order=1)
modified_bessel_i0 = declare("modified_bessel_i0", bessel.modified_i, "The Bessel function I of order 0.", order=0)
modified_bessel_i1 = declare("modified_bessel_i1", bessel.modified_i, "The Bessel function I of order 1.", order=1)
modified_bessel_k0 = declare("modified_bessel_k0", bessel.modified_k, "The Bessel function K of order 0.", order=0)
modified_bessel_k1 = declare("modified_bessel_k1", bessel.modified_k, "The Bessel function K of order 1.", order=1)
scaled_modified_bessel_k0 = declare("scaled_modified_bessel_k0", bessel.scaled_k, "`exp(x)` times K of order 0.", order=0)
scaled_modified_bessel_k1 = declare("scaled_modified_bessel_k1", bessel.scaled_k, "`exp(x)` times K of order 1.", order=1)
spherical_bessel_j0 = declare("spherical_bessel_j0", _spherical_j0, "`sin(x) / x`, and 1 at zero.")
# fmt: on
