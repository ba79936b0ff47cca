// The twins of numpy's arithmetic, and of activations.py, erf.py, gelu.py and masks.py.
#include "mapping.h"

UFUNC(add, 2, x + y)
UFUNC(subtract, 2, x - y)
UFUNC(multiply, 2, x * y)
UFUNC(divide, 2, x / y)
UFUNC(negative, 1, -x)
UFUNC(square, 1, x * x)
UFUNC(sqrt, 1, square_root(x))
UFUNC(exp, 1, exponential(x))
UFUNC(log, 1, logarithm(x))
UFUNC(tanh, 1, hyperbolic_tangent(x))

INLINE Vector silu_slope(Vector x) {
  Vector gate = logistic(x);
  return gate * (1 + x * (1 - gate));
}

ELEMENTWISE(erf, 1, error_function(x))
ELEMENTWISE(relu, 1, at_least(x, splat(0)))
ELEMENTWISE(relu_backward, 2, zero_where(y <= 0, x))
ELEMENTWISE(sigmoid, 1, logistic(x))
ELEMENTWISE(sigmoid_backward, 2, (1 - y) * x * y)
ELEMENTWISE(tanh_backward, 2, (1 - y * y) * x)
ELEMENTWISE(silu, 1, x / (1 + exponential(-x)))
ELEMENTWISE(silu_backward, 2, x * silu_slope(y))

LOOP(select, choose((Bits)x, y, z))
KERNEL(select, 3, 3) { return map(call, (Mapping){select_loop, 3, NULL, 0, 0, true}); }

#define ROOT_HALF 0.707106781f
#define PEAK_DENSITY 0.398942280f
#define STEEPNESS 0.797884561f
#define CUBIC 0.044715f

INLINE Vector normal_cdf(Vector x) {
  Vector scaled = x * ROOT_HALF;
  return (outer_erf(scaled, bell(scaled)) + 1) * 0.5f;
}

INLINE Vector approximate_cdf(Vector x) {
  return (hyperbolic_tangent((x * x * (STEEPNESS * CUBIC) + STEEPNESS) * x) + 1) * 0.5f;
}

INLINE Vector gelu_slope(Vector x) {
  Vector scaled = x * ROOT_HALF, height = exponential(x * x * -0.5f);
  return height * PEAK_DENSITY * x + (outer_erf(scaled, height) + 1) * 0.5f;
}

INLINE Vector approximate_gelu_slope(Vector x) {
  Vector cdf = approximate_cdf(x), rate = x * x * (6 * STEEPNESS * CUBIC) + 2 * STEEPNESS;
  return rate * cdf * (1 - cdf) * x + cdf;
}

LOOP(gelu, normal_cdf(x) * x)
LOOP(approximate_gelu, approximate_cdf(x) * x)
KERNEL(gelu, 2, 2) {
  int by_tanh;
  NEED(read_integer(ARG(1), &by_tanh));
  return map(call, (Mapping){by_tanh ? approximate_gelu_loop : gelu_loop, 1, NULL, 0, 0, false});
}

LOOP(gelu_backward, gelu_slope(y) * x)
LOOP(approximate_gelu_backward, approximate_gelu_slope(y) * x)
KERNEL(gelu_backward, 3, 3) {
  int by_tanh;
  NEED(read_integer(ARG(2), &by_tanh));
  Loop *loop = by_tanh ? approximate_gelu_backward_loop : gelu_backward_loop;
  return map(call, (Mapping){loop, 2, NULL, 0, 0, false});
}
