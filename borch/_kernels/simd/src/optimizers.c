// The twins of optimizers.py. They keep its order of operations, and so give the very same bits.
#include "mapping.h"

// Maps into the first operand, and returns None as the numpy versions do.
static void *update(Call *call, Loop *loop, int operands, float s, float t) {
  return map(call, (Mapping){loop, operands, ARG(0), s, t, false}) ? NONE : NULL;
}

INLINE Vector blended(Vector average, Vector sample, bool from_average, float share) {
  Vector gap = (sample - average) * share;
  return from_average ? average + gap : sample - gap;
}

LOOP(scale, x * s)
KERNEL(scale, 2, 2) {
  double factor;
  NEED(read_number(ARG(1), &factor));
  return update(call, scale_loop, 1, factor, 0);
}

LOOP(plus_scaled, x + y * s)
KERNEL(add_scaled, 3, 3) {
  double factor;
  NEED(read_number(ARG(2), &factor));
  return update(call, plus_scaled_loop, 2, factor, 0);
}

KERNEL(plus_scaled, 3, 3) {
  double factor;
  NEED(read_number(ARG(2), &factor));
  return map(call, (Mapping){plus_scaled_loop, 2, NULL, factor, 0, false});
}

LOOP(add_quotient, x + y * s / z)
KERNEL(add_quotient, 4, 4) {
  double factor;
  NEED(read_number(ARG(3), &factor));
  return update(call, add_quotient_loop, 3, factor, 0);
}

LOOP(blend_from_average, blended(x, y, true, s))
LOOP(blend_from_sample, blended(x, y, false, s))
KERNEL(blend, 3, 3) {
  double weight;
  NEED(read_number(ARG(2), &weight));
  if (weight < 0.5) return update(call, blend_from_average_loop, 2, weight, 0);
  return update(call, blend_from_sample_loop, 2, 1 - weight, 0);
}

LOOP(blend_square, x * s + y * t * y)
KERNEL(blend_square, 3, 3) {
  double decay;
  NEED(read_number(ARG(2), &decay));
  return update(call, blend_square_loop, 2, decay, 1 - decay);
}

LOOP(root_plus, square_root(x) / t + s)
KERNEL(root_plus, 2, 3) {
  double eps, divisor = 1;
  NEED(read_number(ARG(1), &eps) && (call->count < 3 || read_number(ARG(2), &divisor)));
  return map(call, (Mapping){root_plus_loop, 1, NULL, eps, divisor, false});
}

// adam_step(weights, grad, mean, square, beta1, beta2, eps, divisor, factor)
KERNEL(adam_step, 9, 9) {
  Array *arrays[4];
  double numbers[5];
  for (int i = 0; i < 4; i++) {
    arrays[i] = i == 1 ? dense_array(call, ARG(i), FLOAT32) : writable_array(ARG(i), FLOAT32);
    NEED(is_like(arrays[i], arrays[0]));
    for (int other = 0; other < i; other++) NEED(!overlap(arrays[i], arrays[other]));
  }
  for (int i = 0; i < 5; i++) NEED(read_number(ARG(4 + i), &numbers[i]));
  float *weights = arrays[0]->data, *grad = arrays[1]->data;
  float *means = arrays[2]->data, *squares = arrays[3]->data;
  double weight = 1 - numbers[0];
  bool from_average = weight < 0.5;
  float share = from_average ? weight : 1 - weight, decay = numbers[1], rest = 1 - numbers[1];
  float eps = numbers[2], divisor = numbers[3], factor = numbers[4];
  EACH_VECTOR(size_of(arrays[0]), {
    Vector sample = GET(grad), mean = blended(GET(means), sample, from_average, share);
    Vector square = GET(squares) * decay + sample * rest * sample;
    PUT(means, mean);
    PUT(squares, square);
    PUT(weights, GET(weights) + mean * factor / (square_root(square) / divisor + eps));
  });
  return NONE;
}
