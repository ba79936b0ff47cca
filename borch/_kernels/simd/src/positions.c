// The twins of maxima.py and indices.py, which read and add float32 elements at listed positions.
#include "functions.h"

// A writable matrix with contiguous rows, such as a band of a larger one.
static Array *band(Object *object, Type type, int item_size, int rows, int columns) {
  Array *array = any_array(object, type);
  NEED(has_shape(array, SHAPE(rows, columns)) && array->flags & WRITABLE);
  return columns == 1 || array->strides[1] == item_size ? array : NULL;
}

// Each lane has a plane of its own. The winner is the first maximum, or the last NaN.
HOT void four_maxima(const float *const planes[LANES], const int *table, int taps, int places,
                     float *const maxima[LANES], long long *const positions[LANES]) {
  const float *a = planes[0], *b = planes[1], *c = planes[2], *d = planes[3];
  for (int place = 0; place < places; place++) {
    const int *entry = table + place;
    Vector best = {a[*entry], b[*entry], c[*entry], d[*entry]};
    Bits winner = *entry + (Bits){0};
    for (int tap = 1; tap < taps; tap++) {
      entry += places;
      Vector value = {a[*entry], b[*entry], c[*entry], d[*entry]};
      Bits wins = (value > best) | (value != value);
      best = choose(wins, value, best);
      winner = (Bits)choose(wins, (Vector)(*entry + (Bits){0}), (Vector)winner);
    }
    UNROLLED for (int lane = 0; lane < LANES; lane++) maxima[lane][place] = best[lane];
    if (positions) UNROLLED for (int lane = 0; lane < LANES; lane++)
      positions[lane][place] = (unsigned)winner[lane];
  }
}

// table_maxima(planes, table, maxima, positions)
KERNEL(table_maxima, 4, 4) {
  Array *planes = dense_array(call, ARG(0), FLOAT32), *table = dense_array(call, ARG(1), INT32);
  NEED(planes && table && planes->ndim == 2 && table->ndim == 2);
  int count = planes->shape[0], area = planes->shape[1], places = table->shape[1];
  Array *maxima = band(ARG(2), FLOAT32, sizeof(float), count, places);
  Array *positions = band(ARG(3), INT64, sizeof(long long), count, places);
  NEED(maxima && (positions || ARG(3) == NONE) && all_below(table->data, size_of(table), area));
  for (int first = 0; first < count; first += LANES) {
    const float *from[LANES];
    float *best[LANES];
    long long *winners[LANES];
    for (int lane = 0; lane < LANES; lane++) {
      int plane = MIN(first + lane, count - 1);
      from[lane] = (float *)planes->data + plane * area;
      best[lane] = maxima->data + plane * maxima->strides[0];
      if (positions) winners[lane] = positions->data + plane * positions->strides[0];
    }
    four_maxima(from, table->data, table->shape[0], places, best, positions ? winners : NULL);
  }
  return NONE;
}

HOT bool write_plane(float *plane, int area, const float *values, const long long *positions,
                     int count, bool accumulate) {
  fill(plane, area, 0);
  for (int i = 0; i < count; i++) {
    if ((unsigned long long)positions[i] >= (unsigned)area) return false;
    float *place = plane + (int)positions[i];
    *place = accumulate ? *place + values[i] : values[i];
  }
  return true;
}

// write_positions(values, positions, area, accumulate)
KERNEL(write_positions, 4, 4) {
  Array *values = dense_array(call, ARG(0), FLOAT32), *positions = dense_array(call, ARG(1), INT64);
  int area, accumulate;
  NEED(is_like(positions, values) && values->ndim == 2 && read_integer(ARG(3), &accumulate));
  int planes = values->shape[0], count = values->shape[1];
  NEED(read_integer(ARG(2), &area) && area > 0 && area <= 0x7fffffff / planes);
  Array *result = new_array(call, FLOAT32, SHAPE(planes * area));
  NEED(result);
  for (int i = 0; i < planes; i++)
    NEED(write_plane((float *)result->data + i * area, area, (float *)values->data + i * count,
                     (long long *)positions->data + i * count, count, accumulate));
  return result;
}

HOT void add_row(float *row, const float *values, int width) {
  EACH_VECTOR(width, PUT(row, GET(row) + GET(values)));
}

// take_rows(matrix, rows)
KERNEL(take_rows, 2, 2) {
  Array *matrix = any_array(ARG(0), FLOAT32), *rows = dense_array(call, ARG(1), INT32);
  NEED(matrix && matrix->flags & CONTIGUOUS && matrix->ndim == 2 && rows && rows->ndim < MOST_DIMS);
  int count = size_of(rows), width = matrix->shape[1], *row = rows->data, shape[MOST_DIMS];
  NEED(all_below(row, count, matrix->shape[0]));
  for (int dim = 0; dim <= rows->ndim; dim++)
    shape[dim] = dim < rows->ndim ? rows->shape[dim] : width;
  Array *result = new_array(call, FLOAT32, rows->ndim + 1, shape);
  NEED(result);
  for (int i = 0; i < count; i++)
    copy((float *)result->data + i * width, (float *)matrix->data + row[i] * width, width);
  return result;
}

// add_rows(array, rows, values)
KERNEL(add_rows, 3, 3) {
  Array *array = writable_array(ARG(0), FLOAT32), *rows = dense_array(call, ARG(1), INT32);
  Array *values = dense_array(call, ARG(2), FLOAT32);
  NEED(array && rows && values && array->ndim == 2 && rows->ndim == 1 && !overlap(array, values));
  int count = rows->shape[0], width = array->shape[1], *row = rows->data;
  NEED(has_shape(values, SHAPE(count, width)) && all_below(row, count, array->shape[0]));
  for (int i = 0; i < count; i++)
    add_row((float *)array->data + row[i] * width, (float *)values->data + i * width, width);
  return NONE;
}
