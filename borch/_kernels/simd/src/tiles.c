#include "tiles.h"

// Rows of the left factor that are packed at once: 16 kB, beside a panel in the first-level cache.
enum { ROW_BLOCK = 4 * LANES };

typedef Vector Tile[TILE_ROWS][2];

INLINE void add_row(Vector sums[2], const void *factor, const real *panel) {
  Vector spread = splat(*(const real *)factor);
  sums[0] += spread * load(panel);
  sums[1] += spread * load(panel + LANES);
}

INLINE void write_tile(Tile sums, real *out, int out_step, const real *start, int start_step) {
  if (start) UNROLLED for (int row = 0; row < TILE_ROWS; row++, start += start_step) {
    sums[row][0] += load(start);
    sums[row][1] += load(start + LANES);
  }
  UNROLLED for (int row = 0; row < TILE_ROWS; row++, out += out_step) {
    store(out, sums[row][0]);
    store(out + LANES, sums[row][1]);
  }
}

HOT void packed_tile(int depth, const real *strip, const real *panel, real *out, int out_step,
                     const real *start, int start_step) {
  Tile sums = {0};
  const real *end = strip + depth * TILE_ROWS;
  do {
    UNROLLED for (int row = 0; row < TILE_ROWS; row++) add_row(sums[row], strip + row, panel);
    strip += TILE_ROWS, panel += TILE_WIDTH;
  } while (strip != end);
  write_tile(sums, out, out_step, start, start_step);
}

HOT void gathered_tile(int depth, const char *source, const int *rows, const int *offsets,
                       const real *panel, real *out, int out_step, bool accumulate) {
  Tile sums = {0};
  const char *starts[TILE_ROWS];
  UNROLLED for (int row = 0; row < TILE_ROWS; row++) starts[row] = source + rows[row];
  const int *end = offsets + depth;
  do {
    UNROLLED for (int row = 0; row < TILE_ROWS; row++)
        add_row(sums[row], starts[row] + *offsets, panel);
    offsets++, panel += TILE_WIDTH;
  } while (offsets != end);
  write_tile(sums, out, out_step, accumulate ? out : NULL, out_step);
}

// A tile of which only a corner exists goes through a buffer.
HOT void edge_tile(int depth, const real *strip, const real *panel, Target target, int rows,
                   int columns) {
  real tile[TILE_ROWS * TILE_WIDTH];
  packed_tile(depth, strip, panel, tile, TILE_WIDTH, NULL, 0);
  for (int row = 0; row < rows; row++) {
    real *out = target.data + row * target.row_step, *sums = tile + row * TILE_WIDTH;
    const real *start = target.start + row * target.start_step;
    EACH_VECTOR(columns, PUT(out, target.start ? GET(sums) + GET(start) : GET(sums)));
  }
}

// One panel. Columns past the last one repeat it, and no result is taken from them.
INLINE void pack_panel(real *panel, int width, Matrix m, int depth, int columns) {
  for (int first = 0; first < width; first += LANES) {
    const real *from[LANES];
    UNROLLED for (int lane = 0; lane < LANES; lane++)
      from[lane] = m.data + MIN(first + lane, columns - 1) * m.column_step;
    real *to = panel + first;
    int k = 0;
    if (m.row_step == 1)
      for (; k + LANES <= depth; k += LANES, to += LANES * width) {
        Vector block[LANES];
        UNROLLED for (int lane = 0; lane < LANES; lane++) block[lane] = load(from[lane] + k);
        transpose(block);
        UNROLLED for (int lane = 0; lane < LANES; lane++) store(to + lane * width, block[lane]);
      }
    for (; k < depth; k++, to += width)
      UNROLLED for (int lane = 0; lane < LANES; lane++) to[lane] = from[lane][k * m.row_step];
  }
}

INLINE void pack(real *panels, int panel_depth, int width, Matrix m, int depth, int columns) {
  // Rows that are contiguous are copied a few at a time, so that each cache line is read once.
  enum { FEW = 8 };
  int copied = m.column_step == 1 ? columns / width * width : 0;
  for (int k = 0; copied && k < depth; k += FEW)
    for (int column = 0; column < copied; column += width) {
      const real *from = m.data + k * m.row_step + column;
      real *to = panels + column * panel_depth + k * width;
      for (int left = MIN(FEW, depth - k); left; left--, from += m.row_step, to += width)
        UNROLLED for (int i = 0; i < width; i += LANES) store(to + i, load(from + i));
    }
  for (int column = copied; column < columns; column += width)
    pack_panel(panels + column * panel_depth, width, from_element(m, 0, column), depth,
               columns - column);
}

void pack_panels(real *panels, int panel_depth, Matrix right, int depth, int columns) {
  pack(panels, panel_depth, TILE_WIDTH, right, depth, columns);
}

HOT void pack_strips(real *strips, Matrix left, int rows, int depth) {
  pack(strips, depth, TILE_ROWS, transposed(left), depth, rows);
}

INLINE Target from_place(Target target, int row, int column) {
  target.data += row * target.row_step + column;
  if (target.start) target.start += row * target.start_step + column;
  return target;
}

HOT void multiply_strips(Target target, const real *strips, const real *panels, int panel_depth,
                         int rows, int depth, int columns) {
  for (int column = 0; column < columns; column += TILE_WIDTH)
    for (int row = 0; row < rows; row += TILE_ROWS) {
      const real *strip = strips + row * depth, *panel = panels + column * panel_depth;
      Target t = from_place(target, row, column);
      int height = MIN(rows - row, TILE_ROWS), width = MIN(columns - column, TILE_WIDTH);
      if (height < TILE_ROWS || width < TILE_WIDTH)
        edge_tile(depth, strip, panel, t, height, width);
      else packed_tile(depth, strip, panel, t.data, t.row_step, t.start, t.start_step);
    }
}

void multiply_panels(Target target, Matrix left, const real *panels, int rows, int depth,
                     int columns) {
  real strips[ROW_BLOCK * DEPTH_BLOCK] __attribute__((aligned(16)));
  for (int k = 0; k < depth; k += DEPTH_BLOCK) {
    int run = MIN(depth - k, DEPTH_BLOCK);
    for (int row = 0; row < rows; row += ROW_BLOCK) {
      int height = MIN(rows - row, ROW_BLOCK);
      pack_strips(strips, from_element(left, row, k), height, run);
      multiply_strips(from_place(target, row, 0), strips, panels + k * TILE_WIDTH, depth, height,
                      run, columns);
    }
    target.start = target.data, target.start_step = target.row_step;
  }
}

void multiply_gathered(real *out, bool accumulate, const real *source, const int *row_offsets,
                       const int *depth_offsets, const real *panels, int rows, int depth,
                       int columns) {
  for (int k = 0; k < depth; k += DEPTH_BLOCK, accumulate = true)
    for (int column = 0; column < columns; column += TILE_WIDTH)
      for (int row = 0; row < rows; row += TILE_ROWS)
        gathered_tile(MIN(depth - k, DEPTH_BLOCK), (const char *)source, row_offsets + row,
                      depth_offsets + k, panels + column * depth + k * TILE_WIDTH,
                      out + row * columns + column, columns, accumulate);
}

HOT void add_columns(real *sums, Matrix left, const real *vector, int rows, int depth) {
  int k = 0, step = left.column_step;
  for (; k + 4 <= depth; k += 4) {
    const real *a = left.data + k * step, *b = a + step, *c = b + step, *d = c + step;
    real w = vector[k], x = vector[k + 1], y = vector[k + 2], z = vector[k + 3];
    EACH_VECTOR(rows,
                PUT(sums, GET(sums) + ((GET(a) * w + GET(b) * x) + (GET(c) * y + GET(d) * z))));
  }
  for (; k < depth; k++) {
    real factor = vector[k];
    EACH_VECTOR(rows, PUT(sums, GET(sums) + GET(left.data + k * step) * factor));
  }
}

HOT real dot(const real *a, const real *b, int count) {
  __builtin_assume(b != NULL);
  return sum_of(a, b, count);
}

void multiply_vector(real *out, const real *start, Matrix left, const real *vector, int rows,
                     int depth) {
  if (left.column_step == 1) {
    for (int row = 0; row < rows; row++)
      out[row] = dot(left.data + row * left.row_step, vector, depth) + (start ? start[row] : 0);
    return;
  }
  enum { HEIGHT = 1024, RUN = 1024 };
  real sums[HEIGHT];
  for (int k = 0; k < depth; k += RUN, start = out)
    for (int row = 0; row < rows; row += HEIGHT) {
      int height = MIN(rows - row, HEIGHT);
      fill(sums, height, 0);
      add_columns(sums, from_element(left, row, k), vector + k, height, MIN(depth - k, RUN));
      EACH_VECTOR(height, PUT(out + row, start ? GET(start + row) + GET(sums) : GET(sums)));
    }
}

void copy_transposed(real *to, int to_step, const real *from, int from_step, int rows, int columns,
                     const real *shifts) {
  for (int column = 0; column < columns; column += LANES) {
    int width = MIN(columns - column, LANES), row = 0;
    Vector shift = shifts ? load_part(shifts + column, width, 0) : splat(0);
    const real *source = from + column;
    real *out = to + column * to_step;
    for (; width == LANES && row + LANES <= rows; row += LANES, source += LANES * from_step) {
      Vector block[LANES];
      UNROLLED for (int i = 0; i < LANES; i++) block[i] = load(source + i * from_step) + shift;
      transpose(block);
      UNROLLED for (int i = 0; i < LANES; i++) store(out + i * to_step + row, block[i]);
    }
    for (; row < rows; row++, source += from_step)
      UNROLLED for (int i = 0; i < LANES; i++)
        if (i < width) out[i * to_step + row] = source[i] + shift[i];
  }
}
