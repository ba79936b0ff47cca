// The twins of twister.py. The state of numpy's MT19937 is borrowed through its `state` attribute,
// which takes a while, so short draws are left to numpy.
#include "vector.h"

enum { WORDS = 624, LAG = 397, FEWEST = 2048, CHUNK = 1024 };
typedef unsigned Words __attribute__((vector_size(16), aligned(1)));

typedef struct {
  Object *stream, *state, *inner;
  unsigned *key;
  int position;
} Twister;

#define AT(pointer) (*(Words *)(pointer))
#define MIXED(upper, lower) (((upper) & 0x80000000u) | ((lower) & 0x7fffffffu))
#define TWISTED(upper, lower, far) \
  ((far) ^ (MIXED(upper, lower) >> 1) ^ (-((lower) & 1) & 0x9908b0dfu))

HOT void twist(unsigned *key) {
  for (int i = 0; i < WORDS;) {
    int far = i < WORDS - LAG ? i + LAG : i + LAG - WORDS;
    if (i + LANES < WORDS && far + LANES <= WORDS) {
      AT(key + i) = TWISTED(AT(key + i), AT(key + i + 1), AT(key + far));
      i += LANES;
    } else {
      key[i] = TWISTED(key[i], key[(i + 1) % WORDS], key[far]);
      i++;
    }
  }
}

// `words` has room for whole vectors.
HOT void draw(Twister *t, unsigned *words, int count) {
  for (int done = 0, run; done < count; done += run, t->position += run) {
    if (t->position == WORDS) twist(t->key), t->position = 0;
    run = MIN(count - done, WORDS - t->position);
    __builtin_memcpy(words + done, t->key + t->position, run * sizeof(unsigned));
  }
  for (int i = 0; i < count; i += LANES) {
    Words y = AT(words + i);
    y ^= y >> 11;
    y ^= (y << 7) & 0x9d2c5680u;
    y ^= (y << 15) & 0xefc60000u;
    AT(words + i) = y ^ (y >> 18);
  }
}

static bool borrow(Call *call, Twister *t, Object *stream) {
  t->stream = stream;
  if (!(t->state = hold(call, PyObject_GetAttrString(stream, "state")))) return false;
  if (!(t->inner = hold(call, PyMapping_GetItemString(t->state, "state")))) return false;
  Array *key = writable_array(hold(call, PyMapping_GetItemString(t->inner, "key")), UINT32);
  if (!has_shape(key, SHAPE(WORDS))) return false;
  t->key = key->data;
  return read_integer(hold(call, PyMapping_GetItemString(t->inner, "pos")), &t->position) &&
         t->position >= 0 && t->position <= WORDS;
}

// The key was a copy, so the stream has not moved until this succeeds.
static void *give_back(Call *call, Twister *t, Array *result) {
  Object *position = hold(call, PyLong_FromLong(t->position));
  if (position && !PyMapping_SetItemString(t->inner, "pos", position) &&
      !PyObject_SetAttrString(t->stream, "state", t->state))
    return result;
  return hold(call, NULL);
}

// unit_floats(stream, count, bits)
KERNEL(unit_floats, 3, 3) {
  Twister t;
  int count, bits;
  NEED(read_integer(ARG(1), &count) && count >= FEWEST && read_integer(ARG(2), &bits));
  NEED(bits >= 0 && bits <= 24 && borrow(call, &t, ARG(0)));
  Array *result = new_array(call, FLOAT32, SHAPE(count));
  NEED(result);
  unsigned words[CHUNK], mask = (1u << bits) - 1;
  float unit = 1.f / (mask + 1), *out = result->data;
  for (int run; count; count -= run, out += run) {
    draw(&t, words, run = MIN(count, CHUNK));
    EACH_VECTOR(run,
                PUT(out, __builtin_convertvector((Bits)(AT(words + at) & mask), Vector) * unit));
  }
  return give_back(call, &t, result);
}

HOT void join_pairs(double *out, const unsigned *words, int count) {
  for (int i = 0; i < count; i++, words += 2)
    out[i] = (long long)((unsigned long long)(words[0] & 0x1fffff) << 32 | words[1]) * 0x1p-53;
}

// unit_doubles(stream, count)
KERNEL(unit_doubles, 2, 2) {
  Twister t;
  int count;
  NEED(read_integer(ARG(1), &count) && count >= FEWEST && borrow(call, &t, ARG(0)));
  Array *result = new_array(call, FLOAT64, SHAPE(count));
  NEED(result);
  unsigned words[CHUNK];
  double *out = result->data;
  for (int run; count; count -= run, out += run) {
    run = MIN(count, CHUNK / 2);
    draw(&t, words, 2 * run);
    join_pairs(out, words, run);
  }
  return give_back(call, &t, result);
}
