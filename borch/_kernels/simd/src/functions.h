// Elementary functions of float32 vectors, each within 3 units in the last place. The polynomials
// are minimax fits on the ranges that their comments give.
#pragma once

#include "vector.h"

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define SIGN_BIT (-0x7fffffff - 1)
// ln 2 in two parts, of which the first can be multiplied by an exponent exactly.
#define LN2_HIGH 0.693145751953125f
#define LN2_LOW 1.42860682e-6f

INLINE Vector choose(Bits mask, Vector yes, Vector no) {
  return (Vector)wasm_v128_bitselect((v128_t)yes, (v128_t)no, (v128_t)mask);
}
INLINE Vector zero_where(Bits mask, Vector x) { return (Vector)((Bits)x & ~mask); }
INLINE Vector magnitude(Vector x) { return (Vector)((Bits)x & ~SIGN_BIT); }
INLINE Vector with_sign_of(Vector x, Vector size) {
  return (Vector)((Bits)size | ((Bits)x & SIGN_BIT));
}
INLINE Vector square_root(Vector x) { return (Vector)wasm_f32x4_sqrt((v128_t)x); }
// If either is NaN, these give `x`. That makes them one instruction on x86.
INLINE Vector at_most(Vector x, Vector limit) {
  return (Vector)wasm_f32x4_pmin((v128_t)x, (v128_t)limit);
}
INLINE Vector at_least(Vector x, Vector limit) {
  return (Vector)wasm_f32x4_pmax((v128_t)x, (v128_t)limit);
}

INLINE Vector power_of_two(Bits exponent) { return (Vector)((exponent + 127) << 23); }

// Splits exp(x) into 2^exponent * (1 + the result).
INLINE Vector split_exponential(Vector x, Bits *exponent) {
  const Vector rounder = splat(0x1.8p23f);  // adding it leaves the nearest integer in the low bits
  Vector shifted = x * 1.44269504f + rounder, n = shifted - rounder;
  *exponent = (Bits)shifted - (Bits)rounder;
  Vector r = (x - n * LN2_HIGH) - n * LN2_LOW, square = r * r;  // |r| <= ln(2) / 2
  Vector tail = (0.0416672006f + r * 0.00836654194f) + square * 0.00138824887f;
  return r + square * ((0.49999997f + r * 0.166665435f) + square * tail);
}

INLINE Vector exponential(Vector x) {
  // Masked scores are common, and some processors take a hundred cycles over each underflow.
  Bits vanishes = x < -104, exponent;
  Vector fraction = 1 + split_exponential(at_most(zero_where(vanishes, x), splat(89)), &exponent);
  Bits half = exponent >> 1;  // in two steps, to reach infinity and the subnormal numbers
  return zero_where(vanishes, fraction * power_of_two(half) * power_of_two(exponent - half));
}

INLINE Vector logistic(Vector x) { return 1 / (1 + exponential(-x)); }

// exp(x) - 1 for x from -87 to 88.
INLINE Vector growth_of(Vector x) {
  Bits exponent;
  Vector fraction = split_exponential(x, &exponent), scale = power_of_two(exponent);
  return scale * fraction + (scale - 1);
}

INLINE Vector exponential_minus_one(Vector x) {
  Vector growth = growth_of(at_most(at_least(x, splat(-20)), splat(88)));
  if (wasm_v128_any_true((v128_t)(x > 88))) growth = choose(x > 88, exponential(x), growth);
  return with_sign_of(x, growth);
}

INLINE Vector hyperbolic_tangent(Vector x) {
  Vector size = at_most(magnitude(x), splat(10)), growth = growth_of(size + size);
  return with_sign_of(x, growth / (growth + 2));
}

INLINE Vector logarithm(Vector x) {
  Bits subnormal = x < 0x1p-126f, root_half = (Bits)splat(0.707106781f);
  Bits bits = (Bits)choose(subnormal, x * 0x1p23f, x) - root_half;
  Vector exponent = __builtin_convertvector((bits >> 23) - (subnormal & 23), Vector);
  Vector f = (Vector)((bits & 0x7fffff) + root_half) - 1, s = f / (f + 2), z = s * s;
  // log(1 + f) = 2 atanh(s), and 2s = f - sf.
  Vector series = z * (2 / 3.f + z * (2 / 5.f + z * (2 / 7.f + z * (2 / 9.f))));
  Vector result = exponent * LN2_HIGH + (f - (s * (f - series) - exponent * LN2_LOW));
  Vector special = choose(x == 0, splat(-INFINITY), choose(x < 0, splat(NAN), x));
  return choose((x > 0) & (x < INFINITY), result, special);
}

// log(1 + x). The second term makes up for what the addition rounded off.
INLINE Vector logarithm_of_one_plus(Vector x) {
  Vector sum = 1 + x, result = logarithm(sum);
  return choose(sum == 1, x,
                choose((sum > 0) & (sum < 0x1p24f), result + (x - (sum - 1)) / sum, result));
}

#define LARGEST_ANGLE 0x1p20f

// sin(x + quarter_turns * pi / 2). The angle is reduced in double precision, two lanes at a time.
INLINE Vector sine(Vector x, int quarter_turns) {
  typedef double Wide __attribute__((vector_size(16)));
  const Vector rounder = splat(0x1.8p23f);
  Vector shifted = x * 0.636619772f + rounder, n = shifted - rounder, halves[2];
  UNROLLED for (int half = 0; half < 2; half++) {
    Wide turns = (Wide)wasm_f64x2_promote_low_f32x4((v128_t)n);
    Wide rest = (Wide)wasm_f64x2_promote_low_f32x4((v128_t)x) - turns * 0x1.921fb544p0;
    halves[half] =
        (Vector)wasm_f32x4_demote_f64x2_zero((v128_t)(rest - turns * 0x1.0b4611a626331p-34));
    n = __builtin_shufflevector(n, n, 2, 3, 0, 1), x = __builtin_shufflevector(x, x, 2, 3, 0, 1);
  }
  Vector r = __builtin_shufflevector(halves[0], halves[1], 0, 1, 4, 5), z = r * r;
  // Fitted up to 0.9: a little past pi / 4, since a large angle's turns are counted roughly.
  Vector odd = r * (1 + z * (-0.166666389f + z * (0.00833130814f + z * -0.000194133987f)));
  Vector even = 1 + z * (-0.5f + z * (0.0416666195f + z * (-0.00138861523f + z * 2.43162431e-05f)));
  Bits quadrant = (Bits)shifted + quarter_turns;
  return (Vector)((Bits)choose((quadrant & 1) == 1, even, odd) ^ ((quadrant << 30) & SIGN_BIT));
}

// exp(-x * x), for the error function: it stops falling where that has long been 1.
INLINE Vector bell(Vector x) {
  Bits exponent;
  Vector fraction = 1 + split_exponential(-at_most(x * x, splat(60)), &exponent);
  return fraction * power_of_two(exponent);
}

// erf(x), given bell(x). Its absolute error is small everywhere, but its relative error only
// above 1.
INLINE Vector outer_erf(Vector x, Vector bell) {
  Vector t = 1 / (1 + 0.375f * magnitude(x)), square = t * t;  // fitted from 0 to 4.2
  Vector tail = (0.503297627f + t * 0.0535789765f) - square * 0.0620424114f;
  Vector middle = (0.521766245f - t * 0.351238906f) + square * tail;
  Vector rest = t * ((0.22427614f + t * 0.110362321f) + square * middle);
  return with_sign_of(x, magnitude(1 - bell * rest));
}

INLINE Vector error_function(Vector x) {
  Vector z = x * x;  // fitted from 0 to 1
  Vector tail =
      -0.0268538091f + z * (0.00518832216f + z * (-0.000801013899f + z * 7.85366356e-05f));
  Vector inner = x + x * (0.128379166f + z * (-0.37612626f + z * (0.112835854f + z * tail)));
  return choose(z < 1, inner, outer_erf(x, bell(x)));
}
