// The result is written in order, a chunk at a time. An operand that is not stored in that same
// order is first gathered into a buffer, so that each formula needs only one loop.
#include "mapping.h"

enum { CHUNK = 512 };

// An operand's elements, in the result's order. Its axes are merged, and listed innermost first.
typedef struct {
  const char *next;
  int ndim, shape[MOST_DIMS], strides[MOST_DIMS], index[MOST_DIMS];
  bool is_mask, is_filled;
  float number;
} Reader;

typedef struct {
  int ndim, shape[MOST_DIMS];
  int order[MOST_DIMS];  // the axes as they are stored, outermost first
} Layout;

static int stride_along(const Array *array, const Layout *layout, int axis) {
  int dim = array ? axis - (layout->ndim - array->ndim) : -1;
  return dim < 0 || array->shape[dim] == 1 ? 0 : array->strides[dim];
}

static void start_reading(Reader *r, const Array *array, const Layout *layout) {
  r->next = array ? array->data : (char *)&r->number;
  r->ndim = 1, r->shape[0] = 1, r->strides[0] = r->index[0] = 0, r->is_filled = false;
  for (int i = layout->ndim - 1; i >= 0; i--) {
    int axis = layout->order[i], size = layout->shape[axis], last = r->ndim - 1;
    int stride = stride_along(array, layout, axis);
    if (size == 1) continue;
    if (r->shape[last] == 1) r->shape[last] = size, r->strides[last] = stride;
    else if (stride == r->strides[last] * r->shape[last]) r->shape[last] *= size;
    else r->shape[r->ndim] = size, r->strides[r->ndim] = stride, r->index[r->ndim++] = 0;
  }
}

INLINE void advance(Reader *r, int count) {
  r->next += count * r->strides[0], r->index[0] += count;
  for (int dim = 0; dim + 1 < r->ndim && r->index[dim] == r->shape[dim]; dim++) {
    r->next += r->strides[dim + 1] - r->shape[dim] * r->strides[dim];
    r->index[dim] = 0, r->index[dim + 1]++;
  }
}

INLINE void widen_mask(int *to, const char *from, int stride, int count) {
  int i = 0;
  for (; stride == 1 && i + LANES <= count; i += LANES) {
    v128_t pairs = wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from + i));
    *(Bits *)(to + i) = (Bits)wasm_u32x4_extend_low_u16x8(pairs) > 0;
  }
  for (; i < count; i++) to[i] = -(from[i * stride] != 0);
}

// The next `count` elements, in whole vectors: in place if they lie so, and else in `buffer`.
HOT const float *read_chunk(Reader *r, int count, float *buffer) {
  int stride = r->strides[0];
  if (stride == sizeof(float) && !r->is_mask && count % LANES == 0 &&
      count <= r->shape[0] - r->index[0]) {
    const char *start = r->next;
    advance(r, count);
    return (const float *)start;
  }
  if (r->is_filled) return buffer;
  r->is_filled = r->ndim == 1 && !stride;
  store(buffer + (count - 1) / LANES * LANES, splat(0));
  for (int done = 0, run; done < count; done += run) {
    const char *from = r->next;
    float *to = buffer + done;
    run = MIN(count - done, r->shape[0] - r->index[0]);
    if (r->is_mask) widen_mask((int *)to, from, stride, run);
    else if (stride == sizeof(float)) copy(to, (const float *)from, run);
    else if (!stride) fill(to, run, *(const float *)from);
    else for (int i = 0; i < run; i++, from += stride) to[i] = *(const float *)from;
    advance(r, run);
  }
  return buffer;
}

static bool broadcast(Layout *layout, Array *const *arrays, int count) {
  layout->ndim = 0;
  for (int i = 0; i < count; i++)
    if (arrays[i]) layout->ndim = MAX(layout->ndim, arrays[i]->ndim);
  for (int axis = 0; axis < layout->ndim; axis++) {
    int size = 1;
    for (int i = 0; i < count; i++) {
      int dim = arrays[i] ? axis - (layout->ndim - arrays[i]->ndim) : -1;
      if (dim < 0 || arrays[i]->shape[dim] == 1) continue;
      if (size != 1 && size != arrays[i]->shape[dim]) return false;
      size = arrays[i]->shape[dim];
    }
    layout->shape[axis] = size, layout->order[axis] = axis;
  }
  return true;
}

static int span_along(const Array *array, const Layout *layout, int axis) {
  return __builtin_abs(stride_along(array, layout, axis));
}

static bool is_stored_in_order(const Array *array, const Layout *layout) {
  for (int i = 0, outer = 0; i < layout->ndim; i++) {
    int span = span_along(array, layout, layout->order[i]);
    if (span && outer && span > outer) return false;
    if (span) outer = span;
  }
  return true;
}

static bool spans_all_axes(const Array *array, const Layout *layout) {
  for (int axis = 0; axis < layout->ndim; axis++)
    if (layout->shape[axis] > 1 && !stride_along(array, layout, axis)) return false;
  return true;
}

// Sorts the axes as `array` stores them. Those of length 1 stay where they are.
static void follow(Layout *layout, const Array *array) {
  int *order = layout->order;
  for (int i = 0; i < layout->ndim; i++)
    for (int j = i + 1; j < layout->ndim && layout->shape[order[i]] > 1; j++)
      if (span_along(array, layout, order[j]) > span_along(array, layout, order[i])) {
        int outer = order[j];
        order[j] = order[i], order[i] = outer;
      }
}

// Stores the result as numpy would: in the operands' order, or row by row if one is stored so.
// Other mixtures are left to numpy.
static bool choose_order(Layout *layout, Array *const *arrays, int count) {
  bool by_rows = true;
  const Array *model = NULL;
  for (int i = 0; i < count; i++)
    if (arrays[i] && !(arrays[i]->flags & CONTIGUOUS))
      by_rows &= is_stored_in_order(arrays[i], layout);
  if (by_rows) return true;
  for (int i = 0; i < count; i++)
    if (arrays[i] && spans_all_axes(arrays[i], layout)) {
      if (is_stored_in_order(arrays[i], layout)) return true;
      model = arrays[i];
    }
  if (!model) return false;
  follow(layout, model);
  for (int i = 0; i < count; i++)
    if (arrays[i] && !is_stored_in_order(arrays[i], layout)) return false;
  return true;
}

static Array *new_result(Call *call, const Layout *layout) {
  int stored_shape[MOST_DIMS], inverse[MOST_DIMS];
  bool by_rows = true;
  for (int i = 0; i < layout->ndim; i++) {
    stored_shape[i] = layout->shape[layout->order[i]], inverse[layout->order[i]] = i;
    by_rows &= layout->order[i] == i;
  }
  Array *stored = new_array(call, FLOAT32, layout->ndim, stored_shape);
  if (!stored || by_rows) return stored;
  return hold(call, numpy.transpose(stored, &(Permutation){inverse, layout->ndim}));
}

// Writing in order is safe if each operand is either the output itself or apart from it.
static Array *given_result(Object *object, const Layout *layout, Array *const *arrays, int count) {
  Array *out = writable_array(object, FLOAT32);
  NEED(has_shape(out, layout->ndim, layout->shape));
  for (int i = 0; i < count; i++) {
    const Array *a = arrays[i];
    NEED(!a || (a->data == out->data && a->flags & CONTIGUOUS && is_like(a, out)) ||
         !overlap(a, out));
  }
  return out;
}

void *map(Call *call, Mapping m) {
  Array *arrays[MOST_OPERANDS];
  Reader readers[MOST_OPERANDS];
  bool has_floats = false;
  for (int i = 0; i < m.operands; i++) {
    double number = 0;
    readers[i].is_mask = m.masked && !i;
    arrays[i] = any_array(ARG(i), readers[i].is_mask ? BOOL : FLOAT32);
    NEED(arrays[i] || (!readers[i].is_mask && read_number(ARG(i), &number)));
    readers[i].number = number;
    has_floats |= arrays[i] && !readers[i].is_mask;
  }
  Layout layout;
  NEED(has_floats && broadcast(&layout, arrays, m.operands));
  Array *result = NULL;
  if (m.out && m.out != NONE) result = given_result(m.out, &layout, arrays, m.operands);
  else if (choose_order(&layout, arrays, m.operands)) result = new_result(call, &layout);
  NEED(result);

  float buffers[MOST_OPERANDS][CHUNK] __attribute__((aligned(16)));
  float last[LANES], *out = result->data;
  for (int i = 0; i < m.operands; i++) start_reading(&readers[i], arrays[i], &layout);
  for (int left = size_of(result), count; left; left -= count, out += count) {
    count = left < LANES ? left : MIN(left, CHUNK) / LANES * LANES;
    const float *in[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++)
      in[i] = i < m.operands ? read_chunk(&readers[i], count, buffers[i]) : in[0];
    m.loop(count, count < LANES ? last : out, in[0], in[1], in[2], m.s, m.t);
    if (count < LANES) store_part(out, count, load(last));
  }
  return result;
}
