// The twin of separable.py, of which average pooling, resizing and padding are made.
#include "vector.h"

typedef struct {
  int count;
  const int *tallies, *sources;  // how many sources each target has, and then all of them
  const float *weights;          // per source, or NULL
} Entries;

HOT void sum_runs(float *out, const float *in, Entries e, int inner) {
  for (int target = 0, first = 0; target < e.count; first += e.tallies[target++], out += inner) {
    int stop = first + e.tallies[target];
    EACH_VECTOR(inner, {
      Vector sum = splat(first < stop ? -0.f : 0.f);
      for (int i = first; i < stop; i++)
        sum += GET(in + e.sources[i] * inner) * (e.weights ? e.weights[i] : 1);
      PUT(out, sum);
    });
  }
}

// Along the last axis, each lane has a row of its own.
HOT void sum_in_four_rows(float *const out[LANES], const float *const in[LANES], Entries e) {
  const float *a = in[0], *b = in[1], *c = in[2], *d = in[3];
  for (int target = 0, i = 0; target < e.count; target++) {
    Vector sum = splat(e.tallies[target] ? -0.f : 0.f);
    for (int stop = i + e.tallies[target]; i < stop; i++) {
      int at = e.sources[i];
      sum += (Vector){a[at], b[at], c[at], d[at]} * (e.weights ? e.weights[i] : 1);
    }
    UNROLLED for (int lane = 0; lane < LANES; lane++) out[lane][target] = sum[lane];
  }
}

// mapped_axis(array, axis, entries), where `entries` is an AxisMap.
KERNEL(mapped_axis, 3, 3) {
  enum { LONGEST_SUM = 256 };  // past this, numpy's pairwise sums are more accurate
  Array *array = dense_array(call, ARG(0), FLOAT32), *weights = NULL;
  int axis;
  NEED(array && read_integer(ARG(1), &axis) && axis >= 0 && axis < array->ndim);
  Array *tallies = dense_array(call, hold(call, PyObject_GetAttrString(ARG(2), "tallies")), INT32);
  Array *sources = dense_array(call, hold(call, PyObject_GetAttrString(ARG(2), "sources")), INT32);
  Object *factors = hold(call, PyObject_GetAttrString(ARG(2), "single_weights"));
  NEED(tallies && sources &&
       (factors == NONE || is_like(weights = dense_array(call, factors, FLOAT32), sources)));
  Entries e = {size_of(tallies), tallies->data, sources->data, weights ? weights->data : NULL};
  int size = array->shape[axis], listed = 0, shape[MOST_DIMS];
  NEED(all_below(e.tallies, e.count, LONGEST_SUM) && all_below(e.sources, size_of(sources), size));
  for (int target = 0; target < e.count; target++)
    NEED((listed += e.tallies[target]) <= size_of(sources));
  for (int dim = 0; dim < array->ndim; dim++)
    shape[dim] = dim == axis ? e.count : array->shape[dim];
  Array *result = new_array(call, FLOAT32, array->ndim, shape);
  NEED(result);

  int outer = product_of(shape, axis), inner = product_of(shape + axis + 1, array->ndim - axis - 1);
  float *in = array->data, *out = result->data;
  for (int i = 0; inner > 1 && i < outer; i++)
    sum_runs(out + i * e.count * inner, in + i * size * inner, e, inner);
  for (int first = 0; inner == 1 && first < outer; first += LANES) {
    float *to[LANES];
    const float *from[LANES];
    for (int lane = 0; lane < LANES; lane++) {
      int row = MIN(first + lane, outer - 1);
      to[lane] = out + row * e.count, from[lane] = in + row * size;
    }
    sum_in_four_rows(to, from, e);
  }
  return result;
}
