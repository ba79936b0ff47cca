// The twins of recurrent.py's LSTM and GRU, in float32 and without a projection. The recurrent
// weight is packed once for all the steps.
#include "functions.h"
#include "tiles.h"

typedef struct {
  int first, count;  // of a step's rows
} Step;

typedef struct {
  int rows, batch, hidden, width, length;  // `width` is that of all the gates
  Step *steps;
  Matrix weight;
  int depth, columns;
  float *panels;  // NULL for a batch of one, which multiplies by vectors
} Layer;

static Step *read_steps(Call *call, Object *list, const Layer *l) {
  Step *steps = scratch(call, MAX(l->length, 0), sizeof(Step));
  NEED(steps && l->length > 0);
  for (int i = 0; i < l->length; i++) {
    Object *pair = item_of(list, i), *rows = item_of(pair, 0);
    Step *step = steps + i;
    int stop, stride;
    NEED(rows && rows->type == &PySlice_Type && read_integer(item_of(pair, 1), &step->count));
    if (PySlice_Unpack(rows, &step->first, &stop, &stride)) return hold(call, NULL);
    NEED(stride == 1 && step->first >= 0 && stop <= l->rows && stop - step->first == step->count);
    NEED(step->count > 0 && step->count <= l->batch);
  }
  return steps;
}

// Checks a layer's shapes, and returns its gates.
static float *read_layer(Call *call, Layer *l, int gate_count, Array *gates, Array *state,
                         Object *w_hh, Object *steps, bool is_forward) {
  NEED(gates && state && gates->ndim == 2 && state->ndim == 2);
  l->rows = gates->shape[0], l->batch = state->shape[0], l->hidden = state->shape[1];
  l->width = gate_count * l->hidden, l->length = length_of(steps);
  Array *weight = dense_array(call, w_hh, FLOAT32);
  NEED(gates->shape[1] == l->width && has_shape(weight, SHAPE(l->width, l->hidden)));
  NEED(l->steps = read_steps(call, steps, l));
  l->weight = (Matrix){weight->data, l->hidden, 1}, l->depth = l->width, l->columns = l->hidden;
  if (is_forward) l->weight = transposed(l->weight), l->depth = l->hidden, l->columns = l->width;
  l->panels = NULL;
  if (l->batch > 1) {
    NEED(l->panels =
             scratch(call, (double)l->depth * round_up(l->columns, TILE_WIDTH), sizeof(float)));
    pack_panels(l->panels, l->depth, l->weight, l->depth, l->columns);
  }
  return gates->data;
}

// out = start + left @ weight, where `start` may be NULL, or with a step of 0 a bias.
static void recur(const Layer *l, float *out, const float *left, int count, const float *start,
                  int start_step) {
  if (!l->panels)
    return multiply_vector(out, start, transposed(l->weight), left, l->columns, l->depth);
  multiply_panels((Target){out, l->columns, start, start_step}, (Matrix){left, l->depth, 1},
                  l->panels, count, l->depth, l->columns);
}

static float *per_row(Call *call, const Layer *l, Object *object) {
  Array *array = dense_array(call, object, FLOAT32);
  return has_shape(array, SHAPE(l->rows, l->hidden)) ? array->data : NULL;
}

INLINE float *row_of(Array *array, int row) { return (float *)array->data + row * array->shape[1]; }

HOT void sigmoids(float *values, int count) {
  EACH_VECTOR(count, PUT(values, logistic(GET(values))));
}

HOT void tanhs(float *out, const float *values, int count) {
  EACH_VECTOR(count, PUT(out, hyperbolic_tangent(GET(values))));
}

HOT void lstm_row(int n, float *gates, float *h, float *c, float *squashed) {
  float *admit = gates, *forget = admit + n, *candidate = forget + n, *reveal = candidate + n;
  sigmoids(admit, 2 * n), tanhs(candidate, candidate, n), sigmoids(reveal, n);
  EACH_VECTOR(n, PUT(c, GET(c) * GET(forget) + GET(admit) * GET(candidate)));
  tanhs(squashed, c, n);
  EACH_VECTOR(n, PUT(h, GET(reveal) * GET(squashed)));
}

// lstm_forward(gates, h, c, w_hh, w_hr, steps)
KERNEL(lstm_forward, 6, 6) {
  Layer l;
  Array *h = writable_array(ARG(1), FLOAT32), *c = writable_array(ARG(2), FLOAT32), *results[4];
  NEED(ARG(4) == NONE && is_like(c, h));
  float *gates = read_layer(call, &l, 4, writable_array(ARG(0), FLOAT32), h, ARG(3), ARG(5), true);
  NEED(gates);
  for (int i = 0; i < 4; i++) NEED(results[i] = new_array(call, FLOAT32, SHAPE(l.rows, l.hidden)));
  Array *outputs = results[0], *before = results[1], *cells = results[2], *squashed = results[3];
  Object *all = TUPLE(outputs, before, cells, squashed);
  NEED(all);
  for (Step *s = l.steps; s < l.steps + l.length; s++) {
    float *step = gates + s->first * l.width;
    copy(row_of(before, s->first), h->data, s->count * l.hidden);
    copy(row_of(cells, s->first), c->data, s->count * l.hidden);
    recur(&l, step, h->data, s->count, step, l.width);
    for (int i = 0; i < s->count; i++)
      lstm_row(l.hidden, step + i * l.width, row_of(h, i), row_of(c, i),
               row_of(squashed, s->first + i));
    copy(row_of(outputs, s->first), h->data, s->count * l.hidden);
  }
  return all;
}

HOT void lstm_row_backward(int n, float *of_gates, const float *grad, const float *dh, float *dc,
                           const float *gates, const float *cells, const float *squashes) {
  EACH_VECTOR(n, {
    Vector total = GET(dh) + GET(grad), squashed = GET(squashes), reveal = GET(gates + 3 * n);
    PUT(of_gates + 3 * n, (1 - reveal) * reveal * squashed * total);
    Vector cell = GET(dc) + total * ((1 - squashed * squashed) * reveal);
    Vector admit = GET(gates), forget = GET(gates + n), candidate = GET(gates + 2 * n);
    PUT(of_gates, (1 - admit) * admit * candidate * cell);
    PUT(of_gates + n, (1 - forget) * forget * GET(cells) * cell);
    PUT(of_gates + 2 * n, (1 - candidate * candidate) * admit * cell);
    PUT(dc, cell * forget);
  });
}

// lstm_backward(grad, dh, dc, saved, w_hh, w_hr, steps)
KERNEL(lstm_backward, 7, 7) {
  Layer l;
  Array *dh = writable_array(ARG(1), FLOAT32), *dc = writable_array(ARG(2), FLOAT32);
  Array *gates = dense_array(call, item_of(ARG(3), 0), FLOAT32);
  NEED(ARG(5) == NONE && is_like(dc, dh) &&
       read_layer(call, &l, 4, gates, dh, ARG(4), ARG(6), false));
  float *grad = per_row(call, &l, ARG(0)), *cells = per_row(call, &l, item_of(ARG(3), 2));
  float *squashed = per_row(call, &l, item_of(ARG(3), 3));
  Array *of_gates = new_like(call, gates);
  NEED(grad && cells && squashed && of_gates);
  Object *both = TUPLE(of_gates, NONE);
  NEED(both);
  for (Step *s = l.steps + l.length; s-- > l.steps;) {
    for (int i = 0, row = s->first; i < s->count; i++, row++) {
      int start = row * l.hidden;
      lstm_row_backward(l.hidden, row_of(of_gates, row), grad + start, row_of(dh, i), row_of(dc, i),
                        row_of(gates, row), cells + start, squashed + start);
    }
    recur(&l, dh->data, row_of(of_gates, s->first), s->count, NULL, 0);
  }
  return both;
}

HOT void gru_row(int n, float *gates, const float *from_state, float *h, float *recalled) {
  float *reset = gates, *update = reset + n, *candidate = update + n;
  EACH_VECTOR(2 * n, PUT(gates, GET(gates) + GET(from_state)));
  sigmoids(gates, 2 * n);
  copy(recalled, from_state + 2 * n, n);
  EACH_VECTOR(n, PUT(candidate, GET(reset) * GET(recalled) + GET(candidate)));
  tanhs(candidate, candidate, n);
  EACH_VECTOR(n, PUT(h, (GET(h) - GET(candidate)) * GET(update) + GET(candidate)));
}

// gru_forward(gates, h, w_hh, b_hh, steps)
KERNEL(gru_forward, 5, 5) {
  Layer l;
  Array *h = writable_array(ARG(1), FLOAT32), *bias = dense_array(call, ARG(3), FLOAT32),
        *results[3];
  float *gates = read_layer(call, &l, 3, writable_array(ARG(0), FLOAT32), h, ARG(2), ARG(4), true);
  NEED(gates && (ARG(3) == NONE || has_shape(bias, SHAPE(l.width))));
  for (int i = 0; i < 3; i++) NEED(results[i] = new_array(call, FLOAT32, SHAPE(l.rows, l.hidden)));
  Array *outputs = results[0], *before = results[1], *recalled = results[2];
  float *from_state = scratch(call, (double)l.batch * l.width, sizeof(float));
  Object *all = TUPLE(outputs, before, recalled);
  NEED(from_state && all);
  for (Step *s = l.steps; s < l.steps + l.length; s++) {
    copy(row_of(before, s->first), h->data, s->count * l.hidden);
    recur(&l, from_state, h->data, s->count, bias ? bias->data : NULL, 0);
    for (int i = 0, row = s->first; i < s->count; i++, row++)
      gru_row(l.hidden, gates + row * l.width, from_state + i * l.width, row_of(h, i),
              row_of(recalled, row));
    copy(row_of(outputs, s->first), h->data, s->count * l.hidden);
  }
  return all;
}

HOT void gru_row_backward(int n, float *of_input, float *of_state, const float *grad, float *dh,
                          const float *gates, const float *before, const float *recalled) {
  EACH_VECTOR(n, {
    Vector total = GET(dh) + GET(grad);
    Vector reset = GET(gates), update = GET(gates + n), candidate = GET(gates + 2 * n);
    Vector slope = (1 - update) * (1 - candidate * candidate);
    PUT(of_state, slope * reset * GET(recalled) * (1 - reset) * total);
    PUT(of_state + n, (GET(before) - candidate) * update * (1 - update) * total);
    PUT(of_state + 2 * n, slope * reset * total);
    PUT(of_input + 2 * n, slope * total);
    PUT(dh, total * update);
  });
  copy(of_input, of_state, 2 * n);
}

// gru_backward(grad, dh, saved, w_hh, steps)
KERNEL(gru_backward, 5, 5) {
  Layer l;
  Array *dh = writable_array(ARG(1), FLOAT32),
        *gates = dense_array(call, item_of(ARG(2), 0), FLOAT32);
  NEED(read_layer(call, &l, 3, gates, dh, ARG(3), ARG(4), false));
  float *grad = per_row(call, &l, ARG(0)), *before = per_row(call, &l, item_of(ARG(2), 1));
  float *recalled = per_row(call, &l, item_of(ARG(2), 2));
  Array *of_input = new_like(call, gates), *of_state = new_like(call, gates);
  NEED(grad && before && recalled && of_input && of_state);
  Object *both = TUPLE(of_input, of_state);
  NEED(both);
  for (Step *s = l.steps + l.length; s-- > l.steps;) {
    for (int i = 0, row = s->first; i < s->count; i++, row++) {
      int start = row * l.hidden;
      gru_row_backward(l.hidden, row_of(of_input, row), row_of(of_state, row), grad + start,
                       row_of(dh, i), row_of(gates, row), before + start, recalled + start);
    }
    recur(&l, dh->data, row_of(of_state, s->first), s->count, dh->data, l.hidden);
  }
  return both;
}
