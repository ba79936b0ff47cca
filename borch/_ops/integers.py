"""Ops that only integers have: shifts and common divisors."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core.dtypes import Array
from borch._core.elementwise import binary
from borch._core.public import export_methods

binary(
    "bitwise_left_shift", np.left_shift, "Shift the bits up, which multiplies by a power of two.",
    kinds="i", numbers="both", operator="lshift",
)  # fmt: skip
binary(
    "bitwise_right_shift", np.right_shift, "Shift the bits down, keeping the sign.",
    kinds="i", numbers="both", operator="rshift",
)  # fmt: skip


def _lcm(input: Array, other: Array) -> Any:
    multiple = np.lcm(input, other)
    # PyTorch takes the magnitude of an overflowed product too, but works in at least 32 bits.
    return multiple if input.itemsize < 4 else np.abs(multiple)


binary("gcd", np.gcd, "The greatest common divisor.", kinds="i")
binary("lcm", _lcm, "The least common multiple.", kinds="i")
export_methods("gcd_", "lcm_")
