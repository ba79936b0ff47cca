// The twin of products.py: any strides, vectors and broadcast stacks, and a bias per column.
#include "tiles.h"

enum { COLUMN_BLOCK = 64 * LANES };  // its panels take 256 kB of the second-level cache

typedef struct {
  Matrix first;
  int rows, columns;
  int stacked;  // the number of dimensions before the matrix
  const Array *array;
} Factor;

static int step_of(const Array *array, int dim) {
  return array->shape[dim] == 1 ? 0 : array->strides[dim] / (int)sizeof(real);
}

static Factor factor_of(const Array *array, bool is_left) {
  int last = array->ndim - 1, size = array->shape[last], step = step_of(array, last);
  if (last)
    return (Factor){{array->data, step_of(array, last - 1), step}, array->shape[last - 1], size,
                    last - 1, array};
  if (is_left) return (Factor){{array->data, 0, step}, 1, size, 0, array};
  return (Factor){{array->data, step, 0}, size, 1, 0, array};
}

static int stack_size(const Factor *factor, int from_end) {
  return from_end <= factor->stacked ? factor->array->shape[factor->stacked - from_end] : 1;
}

// The matrix at a flat position in the stack to which the factor is broadcast.
static Matrix matrix_at(const Factor *factor, const int *stack, int stacked, int position) {
  Matrix matrix = factor->first;
  for (int from_end = 1; from_end <= factor->stacked; from_end++) {
    int size = stack[stacked - from_end];
    matrix.data += position % size * step_of(factor->array, factor->stacked - from_end);
    position /= size;
  }
  return matrix;
}

// A product with one column reads each element once, so packing would only cost time.
static bool suits_vector(Matrix left, int rows, int depth) {
  return (left.column_step == 1 && (depth >= 2 * LANES || rows == 1)) ||
         (left.row_step == 1 && rows >= LANES);
}

static void by_vector(real *out, const real *bias, Matrix left, Matrix column, int rows, int depth,
                      real *buffer) {
  if (column.row_step != 1) {
    for (int k = 0; k < depth; k++) buffer[k] = column.data[k * column.row_step];
    column.data = buffer;
  }
  multiply_vector(out, bias, left, column.data, rows, depth);
}

static void by_tiles(real *out, const real *bias, Matrix left, Matrix right, int rows, int depth,
                     int columns, real *panels) {
  // Blocks of one size, so that no thin remainder pays for packing the left factor again.
  int blocks = (columns + COLUMN_BLOCK - 1) / COLUMN_BLOCK;
  int block = round_up((columns + blocks - 1) / blocks, TILE_WIDTH);
  for (int column = 0; column < columns; column += block) {
    int width = MIN(columns - column, block);
    Target target = {out + column, columns, bias ? bias + column : NULL, 0};
    for (int k = 0; k < depth; k += DEPTH_BLOCK) {
      int run = MIN(depth - k, DEPTH_BLOCK);
      pack_panels(panels, run, from_element(right, k, column), run, width);
      multiply_panels(target, from_element(left, 0, k), panels, rows, run, width);
      target.start = target.data, target.start_step = columns;
    }
  }
}

KERNEL(matrix_product, 2, 3) {
  Array *first = any_array(ARG(0), REALS), *second = any_array(ARG(1), REALS), *biases = NULL;
  NEED(first && second && first->ndim && second->ndim);
  Factor left = factor_of(first, true), right = factor_of(second, false);
  int rows = left.rows, depth = left.columns, columns = right.columns;
  NEED(depth == right.rows);
  if (ARG(2) != NONE) {
    biases = dense_array(call, ARG(2), REALS);
    NEED(second->ndim > 1 && has_shape(biases, SHAPE(columns)));
  }

  int shape[MOST_DIMS], stacked = MAX(left.stacked, right.stacked), ndim = stacked;
  for (int from_end = 1; from_end <= stacked; from_end++) {
    int a = stack_size(&left, from_end), b = stack_size(&right, from_end);
    NEED(a == b || a == 1 || b == 1);
    shape[stacked - from_end] = MAX(a, b);
  }
  if (first->ndim > 1) shape[ndim++] = rows;
  if (second->ndim > 1) shape[ndim++] = columns;

  bool one_row = rows == 1 && suits_vector(transposed(right.first), columns, depth);
  bool one_column = columns == 1 && suits_vector(left.first, rows, depth);
  int vector_step = one_row ? left.first.column_step : right.first.row_step;
  int room = one_row || one_column
                 ? (vector_step == 1 ? 0 : depth)
                 : MIN(depth, DEPTH_BLOCK) * round_up(MIN(columns, COLUMN_BLOCK), TILE_WIDTH);
  Array *result = new_array(call, REALS, ndim, shape);
  real *buffer = scratch(call, room, sizeof(real));
  NEED(result && buffer);

  real *out = result->data, *bias = biases ? biases->data : NULL;
  for (int i = 0, count = product_of(shape, stacked); i < count; i++, out += rows * columns) {
    Matrix a = matrix_at(&left, shape, stacked, i), b = matrix_at(&right, shape, stacked, i);
    if (one_row) {
      by_vector(out, bias, transposed(b), transposed(a), columns, depth, buffer);
    } else if (one_column) {
      by_vector(out, NULL, a, b, rows, depth, buffer);
      if (bias) EACH_VECTOR(rows, PUT(out, GET(out) + *bias));
    } else {
      by_tiles(out, bias, a, b, rows, depth, columns, buffer);
    }
  }
  return result;
}
