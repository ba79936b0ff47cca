// The twins of softmax.py, along the last axis of float32 arrays.
#include "functions.h"

// Passes over NaN, which reaches the sum of the exponentials in any case.
INLINE float peak_of(const float *row, int width) {
  Vector peak = splat(-INFINITY);
  EACH_VECTOR(width, peak = at_least(peak, load_part(row + at, lanes, -INFINITY)));
  peak = at_least(peak, __builtin_shufflevector(peak, peak, 2, 3, 0, 1));
  return MAX(peak[0], peak[1]);
}

HOT float run_sum(const float *values, const float *factors, int count) {
  return factors ? sum_of(values, factors, count) : sum_of(values, NULL, count);
}

// Writes exp(row - peak), and returns its sum.
HOT float exponentials(float *out, const float *row, int width, float peak) {
  EACH_VECTOR(width, PUT(out, exponential(load_part(row + at, lanes, peak) - peak)));
  return run_sum(out, NULL, width);
}

INLINE void divide(float *row, int width, float divisor) {
  EACH_VECTOR(width, PUT(row, GET(row) / divisor));
}

// The rows of an array, if nothing but axes of length 1 follows `axis`.
static Array *rows_along(Call *call, Object *object, Object *axis, int *width) {
  Array *array = any_array(object, FLOAT32);
  int dim;
  NEED(array && read_integer(axis, &dim) && dim >= -array->ndim && dim < array->ndim);
  if (dim < 0) dim += array->ndim;
  NEED(product_of(array->shape + dim + 1, array->ndim - dim - 1) == 1);
  *width = array->shape[dim];
  return dense_array(call, object, FLOAT32);
}

typedef void RowRule(float *out, const float *first, const float *second, int width);

// Applies a rule to the rows of the first one or two arguments. The axis comes after them.
static void *by_rows(Call *call, RowRule *rule, int operands) {
  int width;
  Array *first = rows_along(call, ARG(0), ARG(operands), &width);
  Array *second = operands == 1 ? first : dense_array(call, ARG(1), FLOAT32);
  NEED(is_like(second, first));
  Array *result = new_like(call, first);
  NEED(result);
  for (int start = 0, size = size_of(first); start < size; start += width)
    rule((float *)result->data + start, (float *)first->data + start, (float *)second->data + start,
         width);
  return result;
}

#define ROW_RULE(name)                                                                     \
  HOT void name(float *out, const float *row, __attribute__((unused)) const float *output, \
                int width)

ROW_RULE(softmax_row) { divide(out, width, exponentials(out, row, width, peak_of(row, width))); }
KERNEL(softmax, 2, 2) { return by_rows(call, softmax_row, 1); }

ROW_RULE(safe_softmax_row) {
  float peak = peak_of(row, width);
  bool is_masked = peak == -INFINITY;
  float sum = exponentials(out, row, width, is_masked ? 0 : peak);
  divide(out, width, is_masked && sum == 0 ? 1 : sum);
}
KERNEL(safe_softmax, 2, 2) { return by_rows(call, safe_softmax_row, 1); }

ROW_RULE(log_softmax_row) {
  float peak = peak_of(row, width);
  Vector log_sum = logarithm(splat(exponentials(out, row, width, peak)));
  EACH_VECTOR(width, PUT(out, GET(row) - peak - log_sum));
}
KERNEL(log_softmax, 2, 3) {
  NEED(ARG(2) == NONE);
  return by_rows(call, log_softmax_row, 1);
}

ROW_RULE(softmax_backward_row) {
  float mean = run_sum(row, output, width);
  EACH_VECTOR(width, PUT(out, (GET(row) - mean) * GET(output)));
}
KERNEL(softmax_backward, 3, 3) { return by_rows(call, softmax_backward_row, 2); }

ROW_RULE(log_softmax_backward_row) {
  float sum = run_sum(row, NULL, width);
  EACH_VECTOR(width, PUT(out, GET(row) - exponential(GET(output)) * sum));
}
KERNEL(log_softmax_backward, 3, 3) { return by_rows(call, log_softmax_backward_row, 2); }

// softmax_parts(logits)
KERNEL(softmax_parts, 1, 1) {
  Array *logits = dense_array(call, ARG(0), FLOAT32);
  NEED(logits && logits->ndim == 2);
  int rows = logits->shape[0], width = logits->shape[1];
  Array *result = new_like(call, logits), *peaks = new_array(call, FLOAT32, SHAPE(rows));
  Array *log_sums = new_array(call, FLOAT32, SHAPE(rows));
  NEED(result && peaks && log_sums);
  float *row = logits->data, *out = result->data, *sums = log_sums->data;
  for (int i = 0; i < rows; i++, row += width, out += width) {
    float peak = peak_of(row, width);
    divide(out, width, sums[i] = exponentials(out, row, width, peak));
    for (int j = 0; sums[i] != sums[i] && j < width; j++)
      if (row[j] != row[j]) peak = NAN;
    ((float *)peaks->data)[i] = peak;
  }
  EACH_VECTOR(rows, PUT(sums, logarithm(GET(sums))));
  return TUPLE(result, peaks, log_sums);
}
