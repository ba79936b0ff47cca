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
UFUNC(expm1, 1, exponential_minus_one(x))
UFUNC(log, 1, logarithm(x))
UFUNC(log1p, 1, logarithm_of_one_plus(x))
UFUNC(tanh, 1, hyperbolic_tangent(x))

// Angles too large to reduce, and those that are not finite, are marked for numpy to take over.
static bool met_large_angle;

INLINE Vector checked_sine(Vector x, int quarter_turns) {
  met_large_angle |= !wasm_i32x4_all_true((v128_t)(magnitude(x) <= LARGEST_ANGLE));
  return sine(x, quarter_turns);
}

static void *map_angles(Call *call, Loop *loop) {
  met_large_angle = false;
  void *result = map(call, (Mapping){loop, 1, NULL, 0, 0, false});
  return met_large_angle ? NULL : result;
}

LOOP(sin, checked_sine(x, 0))
KERNEL(sin, 1, 1) { return map_angles(call, sin_loop); }
LOOP(cos, checked_sine(x, 1))
KERNEL(cos, 1, 1) { return map_angles(call, cos_loop); }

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

LOOP(leak, choose(y > 0, x, x * s))
KERNEL(leak, 3, 3) {
  double slope;
  NEED(read_number(ARG(2), &slope));
  return map(call, (Mapping){leak_loop, 2, NULL, slope, 0, false});
}

LOOP(fill_where, choose((Bits)x, splat(s), y))
KERNEL(fill_where, 3, 3) {
  Array *held = any_array(ARG(2), FLOAT32);
  double value = held ? *(float *)held->data : 0;
  NEED(held ? !held->ndim : read_number(ARG(2), &value));
  return map(call, (Mapping){fill_where_loop, 2, ARG(1), value, 0, true}) ? NONE : NULL;
}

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
