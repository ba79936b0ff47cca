// The core of the matrix product and of convolution: tiles of 4 rows by two vectors, which stay in
// registers while the depth is summed. The right factor is first packed into panels, each one tile
// wide, with its rows adjacent in memory.
#pragma once

#include "vector.h"

enum {
  TILE_ROWS = 4,
  TILE_WIDTH = 2 * LANES,
  DEPTH_BLOCK = 256,  // a panel this deep takes 8 kB of the first-level cache
};

typedef struct {
  const real *data;
  int row_step, column_step;
} Matrix;

INLINE Matrix transposed(Matrix m) { return (Matrix){m.data, m.column_step, m.row_step}; }

INLINE Matrix from_element(Matrix m, int row, int column) {
  m.data += row * m.row_step + column * m.column_step;
  return m;
}

// Where a product goes. It is added to `start` if there is one, which may be `data` itself, or
// one row that repeats with a step of 0.
typedef struct {
  real *data;
  int row_step;
  const real *start;
  int start_step;
} Target;

#define pack_panels TYPED(pack_panels)
#define multiply_panels TYPED(multiply_panels)
#define multiply_gathered TYPED(multiply_gathered)
#define multiply_vector TYPED(multiply_vector)
#define copy_transposed TYPED(copy_transposed)

// Pack `depth` rows into panels that have room for `panel_depth`.
void pack_panels(real *panels, int panel_depth, Matrix right, int depth, int columns);

void multiply_panels(Target, Matrix left, const real *panels, int rows, int depth, int columns);

// The left factor's elements lie at `source + row_offsets[row] + depth_offsets[k]`, in bytes.
// Whole tiles are read and written: `rows` and `columns` must be multiples of their size.
void multiply_gathered(real *out, bool accumulate, const real *source, const int *row_offsets,
                       const int *depth_offsets, const real *panels, int rows, int depth,
                       int columns);

// out[row] = start[row] + left[row] . vector, where one of the steps of `left` is 1.
void multiply_vector(real *out, const real *start, Matrix left, const real *vector, int rows,
                     int depth);

// to[column][row] = from[row][column] + shifts[column], where `shifts` may be NULL.
void copy_transposed(real *to, int to_step, const real *from, int from_step, int rows, int columns,
                     const real *shifts);
