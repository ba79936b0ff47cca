// Declaring a kernel, reading its arguments and making its results.
//
// A kernel returns NULL to decline, and its numpy version then gets the call. That covers other
// dtypes, rare layouts, bad shapes and a lack of memory alike, so nothing here raises. A kernel
// that works in place must therefore check and allocate everything before its first write.
#pragma once

#include "python.h"

enum { MOST_HELD = 24 };
typedef struct {
  Object *const *args;
  int count, held;
  Object *holds[MOST_HELD];  // released when the call ends
} Call;

typedef struct Kernel {
  Method method;
  void *(*body)(Call *);
  int fewest_args, most_args;
  struct Kernel *next;
} Kernel;

void register_kernel(Kernel *);
Object *run_kernel(Kernel *, Object *fallback, Object *const *args, int count, Object *keywords);

// Begins the twin of the numpy kernel or ufunc `name`.
#define KERNEL(name, fewest, most)                                                               \
  static void *name##_body(Call *);                                                              \
  static Kernel name##_kernel;                                                                   \
  static Object *name##_entry(Object *fallback, Object *const *args, int count,                  \
                              Object *keywords) {                                                \
    return run_kernel(&name##_kernel, fallback, args, count, keywords);                          \
  }                                                                                              \
  static Kernel name##_kernel = {                                                                \
      {#name, name##_entry, POSITIONAL | WITH_KEYWORDS, NULL}, name##_body, fewest, most, NULL}; \
  __attribute__((constructor)) static void name##_register(void) {                               \
    register_kernel(&name##_kernel);                                                             \
  }                                                                                              \
  static void *name##_body(Call *call)

#define ARG(position) ((position) < call->count ? call->args[position] : NONE)
#define NEED(condition)            \
  do {                             \
    if (!(condition)) return NULL; \
  } while (0)
#define SHAPE(...) (int)(sizeof((int[]){__VA_ARGS__}) / sizeof(int)), (int[]){__VA_ARGS__}
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline int round_up(int value, int unit) { return (value + unit - 1) / unit * unit; }

static inline int product_of(const int *sizes, int count) {
  int product = 1;
  for (int i = 0; i < count; i++) product *= sizes[i];
  return product;
}

static inline int size_of(const Array *array) { return product_of(array->shape, array->ndim); }

static inline bool all_below(const int *positions, int count, int limit) {
  unsigned highest = 0;
  for (int i = 0; i < count; i++) highest = MAX(highest, (unsigned)positions[i]);
  return highest < (unsigned)limit;
}

// Each of these gives NULL or false for what does not fit. Empty arrays never fit.
Array *any_array(Object *, Type);
Array *dense_array(Call *, Object *, Type);  // copied, if it is not contiguous
Array *writable_array(Object *, Type);       // and contiguous
bool has_shape(const Array *, int ndim, const int *shape);
bool is_like(const Array *, const Array *other);
bool overlap(const Array *, const Array *);
bool read_number(Object *, double *);
bool read_integer(Object *, int *);
bool read_integers(Object *, int count, int *);
int length_of(Object *);  // of a tuple or list, or else -1
Object *item_of(Object *, int position);

// The call owns what these return.
void *hold(Call *, void *object);
Array *new_array(Call *, Type, int ndim, const int *shape);
Array *new_like(Call *, const Array *);
void *scratch(Call *, double count, int item_size);  // the count is a double so that it cannot wrap
#define TUPLE(...) \
  hold(call, PyTuple_Pack(sizeof((void *[]){__VA_ARGS__}) / sizeof(void *), __VA_ARGS__))

// Lets tests surround each new array with guard bytes: `allocator(shape as bytes, dtype)`.
extern Object *allocator;
