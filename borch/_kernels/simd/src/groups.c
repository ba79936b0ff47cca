// The twins of sums.py and standardize.py, on float32 arrays of shape (outer, groups, inner).
#include "functions.h"

typedef struct {
  int outer, groups, inner;
} Grouping;

HOT double run_sum(const float *values, const float *factors, int count) {
  return factors ? sum_of(values, factors, count) : sum_of(values, NULL, count);
}

// Adds a few rows to the totals of their columns.
INLINE void add_rows(double *totals, const float *values, const float *factors, int rows,
                     int width) {
  EACH_VECTOR(width, {
    Vector sum = {0};
    for (int start = 0; start < rows * width; start += width)
      sum += factors ? GET(values + start) * GET(factors + start) : GET(values + start);
    UNROLLED for (int lane = 0; lane < LANES; lane++)
      if (lane < lanes) totals[at + lane] += sum[lane];
  });
}

HOT void add_row_block(double *totals, const float *values, const float *factors, int rows,
                       int width) {
  factors ? add_rows(totals, values, factors, rows, width)
          : add_rows(totals, values, NULL, rows, width);
}

// Short runs are summed in single precision, and their sums in double.
static void sum_groups(float *out, double *totals, const float *values, const float *factors,
                       Grouping g) {
  enum { FEW_ROWS = 16 };
  for (int group = 0; group < g.groups; group++) totals[group] = 0;
  for (int row = 0; row < g.outer; row += g.inner == 1 ? FEW_ROWS : 1) {
    int start = row * g.groups * g.inner;
    if (g.inner == 1)
      add_row_block(totals, values + start, factors ? factors + start : NULL,
                    MIN(g.outer - row, FEW_ROWS), g.groups);
    else
      for (int group = 0; group < g.groups; group++, start += g.inner)
        totals[group] += run_sum(values + start, factors ? factors + start : NULL, g.inner);
  }
  for (int group = 0; group < g.groups; group++) out[group] = totals[group];
}

// total(array, axes, keepdims), where the summed axes form one run, or two of which one is last.
KERNEL(total, 2, 3) {
  Array *array = any_array(ARG(0), FLOAT32);
  int axes[MOST_DIMS], count = length_of(ARG(1)), keepdims = 0;
  NEED(array && array->flags & CONTIGUOUS && count > 0 && count <= array->ndim);
  NEED(read_integers(ARG(1), count, axes) && (call->count < 3 || read_integer(ARG(2), &keepdims)));

  int runs[4] = {1, 1, 1, 1};  // kept, summed, kept, summed
  int shape[MOST_DIMS], kept = 0, run = 3, left = count;
  for (int dim = array->ndim - 1; dim >= 0; dim--) {
    bool summed = left && axes[left - 1] == dim;
    left -= summed;
    if (array->shape[dim] > 1) {
      if (run % 2 != summed) NEED(--run >= 0);
      runs[run] *= array->shape[dim];
    }
    if (!summed || keepdims) shape[MOST_DIMS - ++kept] = summed ? 1 : array->shape[dim];
  }
  NEED(!left && runs[1] * runs[3] > 1);
  Grouping g = {runs[1], runs[2], runs[3]};
  Array *result = new_array(call, FLOAT32, kept, shape + MOST_DIMS - kept);
  double single, *totals = g.groups == 1 ? &single : scratch(call, g.groups, sizeof(double));
  NEED(result && totals);
  for (int i = 0; i < runs[0]; i++)
    sum_groups((float *)result->data + i * g.groups, totals,
               (float *)array->data + i * g.outer * g.groups * g.inner, NULL, g);
  return result;
}

static Array *grouped(Call *call, Object *object, Grouping *g) {
  Array *array = dense_array(call, object, FLOAT32);
  NEED(array && array->ndim == 3);
  *g = (Grouping){array->shape[0], array->shape[1], array->shape[2]};
  return array;
}

static const float *per_group(Call *call, Object *object, Grouping g) {
  Array *array = dense_array(call, object, FLOAT32);
  return array && size_of(array) == g.groups ? array->data : NULL;
}

// group_sums(values, factors)
KERNEL(group_sums, 1, 2) {
  Grouping g;
  Array *values = grouped(call, ARG(0), &g), *factors = dense_array(call, ARG(1), FLOAT32);
  NEED(values && (ARG(1) == NONE || is_like(factors, values)));
  Array *result = new_array(call, FLOAT32, SHAPE(g.groups));
  double *totals = scratch(call, g.groups, sizeof(double));
  NEED(result && totals);
  sum_groups(result->data, totals, values->data, factors ? factors->data : NULL, g);
  return result;
}

// Adding -0 changes nothing, not even the sign of a zero.
HOT void affine_run(float *out, const float *values, int count, float scale, float shift) {
  EACH_VECTOR(count, PUT(out, GET(values) * scale + shift));
}

HOT void affine_row(float *out, const float *values, int count, const float *scale,
                    const float *shift) {
  EACH_VECTOR(count, PUT(out, GET(values) * (scale ? GET(scale) : splat(1)) +
                                  (shift ? GET(shift) : splat(-0.f))));
}

// affine(values, scale, shift)
KERNEL(affine, 3, 3) {
  Grouping g;
  Array *array = grouped(call, ARG(0), &g);
  NEED(array);
  const float *scale = per_group(call, ARG(1), g), *shift = per_group(call, ARG(2), g);
  NEED((scale || ARG(1) == NONE) && (shift || ARG(2) == NONE));
  Array *result = new_like(call, array);
  NEED(result);
  float *out = result->data, *values = array->data;
  for (int row = 0, start = 0; row < g.outer; row++)
    if (g.inner == 1)
      affine_row(out + row * g.groups, values + row * g.groups, g.groups, scale, shift);
    else
      for (int group = 0; group < g.groups; group++, start += g.inner)
        affine_run(out + start, values + start, g.inner, scale ? scale[group] : 1,
                   shift ? shift[group] : -0.f);
  return result;
}

// standardized(values, eps). A group is finished while it is still in the cache.
KERNEL(standardized, 2, 2) {
  Grouping g;
  double eps;
  Array *array = grouped(call, ARG(0), &g);
  NEED(array && g.inner > 1 && read_number(ARG(1), &eps));
  Array *standard = new_like(call, array), *statistics[3];
  for (int i = 0; i < 3; i++) NEED(statistics[i] = new_array(call, FLOAT32, SHAPE(g.groups)));
  NEED(standard);
  int step = g.groups * g.inner, end = g.outer * step, count = g.outer * g.inner;
  for (int group = 0; group < g.groups; group++) {
    float *values = (float *)array->data + group * g.inner;
    float *out = (float *)standard->data + group * g.inner;
    double sum = 0, squares = 0;
    for (int start = 0; start < end; start += step) sum += run_sum(values + start, NULL, g.inner);
    float mean = sum / count;
    for (int start = 0; start < end; start += step) {
      affine_run(out + start, values + start, g.inner, 1, -mean);
      squares += run_sum(out + start, out + start, g.inner);
    }
    float variance = squares / count, inverse_std = 1 / __builtin_sqrtf(variance + (float)eps);
    for (int start = 0; start < end; start += step)
      affine_run(out + start, out + start, g.inner, inverse_std, -0.f);
    ((float *)statistics[0]->data)[group] = mean;
    ((float *)statistics[1]->data)[group] = variance;
    ((float *)statistics[2]->data)[group] = inverse_std;
  }
  return TUPLE(standard, statistics[0], statistics[1], statistics[2]);
}

HOT void remove_parts(float *out, const float *grad, const float *standard, int count, float slope,
                      float shift, float scale) {
  EACH_VECTOR(count, PUT(out, (GET(standard) * slope + shift + GET(grad)) * scale));
}

// standardize_backward(grad, standard, sums, products, scale)
KERNEL(standardize_backward, 5, 5) {
  Grouping g;
  Array *grad = grouped(call, ARG(0), &g), *standard = dense_array(call, ARG(1), FLOAT32);
  NEED(is_like(standard, grad) && g.inner > 1);
  const float *sums = per_group(call, ARG(2), g), *products = per_group(call, ARG(3), g);
  const float *scale = per_group(call, ARG(4), g), count = g.outer * g.inner;
  Array *result = new_like(call, grad);
  NEED(sums && products && scale && result);
  for (int row = 0, start = 0; row < g.outer; row++)
    for (int group = 0; group < g.groups; group++, start += g.inner)
      remove_parts((float *)result->data + start, (float *)grad->data + start,
                   (float *)standard->data + start, g.inner, products[group] / -count,
                   sums[group] / -count, scale[group]);
  return result;
}
