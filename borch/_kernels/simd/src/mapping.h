// Kernels that treat each float32 element alone, with numpy's broadcasting and any strides.
#pragma once

#include "functions.h"

enum { MOST_OPERANDS = 3 };

// Runs over whole vectors of contiguous operands.
typedef void Loop(int count, float *out, const float *xs, const float *ys, const float *zs,
                  float s, float t);

// A loop from a formula in the operands `x`, `y` and `z`, and the settings `s` and `t`.
#define LOOP(name, formula)                                                                  \
  HOT void name##_loop(int count, float *out, const float *xs, const float *ys,              \
                       const float *zs, float s, float t) {                                  \
    for (int at = 0; at < count; at += LANES) {                                              \
      Vector x = load(xs + at), y = load(ys + at), z = load(zs + at);                        \
      (void)x, (void)y, (void)z, (void)s, (void)t;                                           \
      store(out + at, formula);                                                              \
    }                                                                                        \
  }

typedef struct {
  Loop *loop;
  int operands;  // the call's first arguments: arrays, or Python numbers
  Object *out;   // an array to write into, or NULL or None for a new one
  float s, t;
  bool masked;   // the first operand is boolean, and arrives as lanes of all or no bits
} Mapping;

void *map(Call *, Mapping);

// The twin of a function of `operands` arrays.
#define ELEMENTWISE(name, operands, formula)                               \
  LOOP(name, formula)                                                      \
  KERNEL(name, operands, operands) {                                       \
    return map(call, (Mapping){name##_loop, operands, NULL, 0, 0, false}); \
  }

// The twin of a ufunc, whose last argument may be its output.
#define UFUNC(name, operands, formula)                                              \
  LOOP(name, formula)                                                               \
  KERNEL(name, operands, operands + 1) {                                            \
    return map(call, (Mapping){name##_loop, operands, ARG(operands), 0, 0, false}); \
  }
