// 128-bit vectors of `real`, which is float or double as the build says.
#pragma once

#include <wasm_simd128.h>

#include "call.h"

#define JOINED(a, b) a##_##b
#define JOIN(a, b) JOINED(a, b)
#define TYPED(name) JOIN(name, REAL)
#define INLINE static inline __attribute__((always_inline))
// V8 optimises a function only between its calls, and keeps a small one's values in registers.
#define HOT static __attribute__((noinline))
#define UNROLLED _Pragma("clang loop unroll(full)")

#define LANES_float 4
#define LANES_double 2
#define LANES JOIN(LANES, REAL)
#define REALS (LANES == 4 ? FLOAT32 : FLOAT64)

typedef REAL real;
typedef real Vector __attribute__((vector_size(16), aligned(1)));
typedef int Bits __attribute__((vector_size(16), aligned(1)));

INLINE Vector splat(real value) { return value - (Vector){0}; }
INLINE Vector load(const real *from) { return *(const Vector *)from; }
INLINE void store(real *to, Vector value) { *(Vector *)to = value; }

// The first `count` lanes. A load takes the others from `rest`.
INLINE Vector load_part(const real *from, int count, real rest) {
  if (count >= LANES) return load(from);
  Vector value = splat(rest);
  UNROLLED for (int lane = 0; lane < LANES - 1; lane++)
    if (lane < count) value[lane] = from[lane];
  return value;
}

INLINE void store_part(real *to, int count, Vector value) {
  if (count >= LANES) return store(to, value);
  UNROLLED for (int lane = 0; lane < LANES - 1; lane++)
    if (lane < count) to[lane] = value[lane];
}

// Runs the statements over `count` elements, a vector at a time. In them, GET and PUT reach a row's
// current elements, `at` is their position and `lanes` their number. Lanes past the end read as 0.
#define EACH_VECTOR(count, ...)                      \
  do {                                               \
    int at = 0, end = (count);                       \
    for (; at + LANES <= end; at += LANES) {         \
      const int lanes = LANES;                       \
      __VA_ARGS__;                                   \
    }                                                \
    if (at < end) {                                  \
      const int lanes = (end - at) & (LANES - 1);    \
      __VA_ARGS__;                                   \
    }                                                \
  } while (0)
#define GET(row) load_part((row) + at, lanes, 0)
#define PUT(row, value) store_part((row) + at, lanes, value)

INLINE void fill(real *to, int count, real value) { EACH_VECTOR(count, PUT(to, splat(value))); }
INLINE void copy(real *to, const real *from, int count) { EACH_VECTOR(count, PUT(to, GET(from))); }

INLINE void transpose(Vector v[LANES]) {
#if LANES == 4
  Vector low01 = __builtin_shufflevector(v[0], v[1], 0, 4, 1, 5);
  Vector high01 = __builtin_shufflevector(v[0], v[1], 2, 6, 3, 7);
  Vector low23 = __builtin_shufflevector(v[2], v[3], 0, 4, 1, 5);
  Vector high23 = __builtin_shufflevector(v[2], v[3], 2, 6, 3, 7);
  v[0] = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
  v[1] = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
  v[2] = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
  v[3] = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
#else
  Vector low = __builtin_shufflevector(v[0], v[1], 0, 2);
  v[1] = __builtin_shufflevector(v[0], v[1], 1, 3);
  v[0] = low;
#endif
}

INLINE real lane_sum(Vector v) {
#if LANES == 4
  return (v[0] + v[2]) + (v[1] + v[3]);
#else
  return v[0] + v[1];
#endif
}

// The sum of `a[i] * b[i]`, or without `b` of `a[i]`. Its error does not grow with the count.
INLINE double sum_of(const real *a, const real *b, int count) {
  enum { STRIDE = 4 * LANES, LONGEST_RUN = 32 * STRIDE };
  double total = 0;
  for (; count > 0; count -= LONGEST_RUN) {
    Vector sums[4] = {0};
    int left = MIN(count, LONGEST_RUN);
    for (; left >= STRIDE; left -= STRIDE, a += STRIDE, b = b ? b + STRIDE : b)
      UNROLLED for (int i = 0; i < 4; i++)
        sums[i] += b ? load(a + i * LANES) * load(b + i * LANES) : load(a + i * LANES);
    EACH_VECTOR(left, sums[0] += b ? GET(a) * GET(b) : GET(a));
    total += lane_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  return total;
}
