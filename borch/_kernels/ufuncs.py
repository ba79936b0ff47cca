"""numpy's ufuncs behind their SIMD twins, for use in kernels. Pass the output by position."""

import numpy as np

from borch._kernels.simd import accelerated

add, subtract = accelerated(np.add), accelerated(np.subtract)
multiply, divide = accelerated(np.multiply), accelerated(np.divide)
exp, expm1 = accelerated(np.exp), accelerated(np.expm1)
log, log1p = accelerated(np.log), accelerated(np.log1p)
negative, square = accelerated(np.negative), accelerated(np.square)
sqrt, tanh = accelerated(np.sqrt), accelerated(np.tanh)
