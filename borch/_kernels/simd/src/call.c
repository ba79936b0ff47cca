#include "call.h"

enum { CACHE_LINE = 64, MOST_SCRATCH_BYTES = 1 << 30 };

Object *allocator;

Object *run_kernel(Kernel *kernel, Object *fallback, Object *const *args, int count,
                   Object *keywords) {
  if (!keywords && count >= kernel->fewest_args && count <= kernel->most_args) {
    Call call;
    call.args = args, call.count = count, call.held = 0;
    Object *result = kernel->body(&call);
    if (result) Py_IncRef(result);
    while (call.held) Py_DecRef(call.holds[--call.held]);
    if (result) return result;
  }
  return PyObject_Vectorcall(fallback, args, count, keywords);
}

static int item_size(const Array *array) {
  int type = array->dtype->number;
  return type == BOOL ? 1 : type == INT64 || type == FLOAT64 ? 8 : 4;
}

Array *any_array(Object *object, Type type) {
  Array *array = (Array *)object;
  NEED(object && object->type == numpy.array_type);
  int number = array->dtype->number;
  if (number == LONG || number == ULONG) number += INT32 - LONG;
  NEED(number == (int)type && array->dtype->byte_order != '>');
  NEED(array->flags & ALIGNED && array->ndim <= MOST_DIMS && size_of(array));
  return array;
}

Array *dense_array(Call *call, Object *object, Type type) {
  Array *array = any_array(object, type);
  return !array || array->flags & CONTIGUOUS ? array : hold(call, numpy.copy(array, 0));
}

Array *writable_array(Object *object, Type type) {
  Array *array = any_array(object, type);
  return array && array->flags & CONTIGUOUS && array->flags & WRITABLE ? array : NULL;
}

bool has_shape(const Array *array, int ndim, const int *shape) {
  if (!array || array->ndim != ndim) return false;
  for (int dim = 0; dim < ndim; dim++)
    if (array->shape[dim] != shape[dim]) return false;
  return true;
}

bool is_like(const Array *array, const Array *other) {
  return other && has_shape(array, other->ndim, other->shape);
}

typedef struct {
  size_t start, end;
} Extent;

static Extent extent_of(const Array *array) {
  Extent extent = {(size_t)array->data, (size_t)array->data + item_size(array)};
  for (int dim = 0; dim < array->ndim; dim++) {
    int reach = (array->shape[dim] - 1) * array->strides[dim];
    if (reach < 0) extent.start += reach;
    else extent.end += reach;
  }
  return extent;
}

bool overlap(const Array *first, const Array *second) {
  Extent a = extent_of(first), b = extent_of(second);
  return a.start < b.end && b.start < a.end;
}

static bool went_well(void) {
  if (!PyErr_Occurred()) return true;
  PyErr_Clear();
  return false;
}

// Only Python's own numbers: numpy's scalars would take part in choosing the result's dtype.
bool read_number(Object *object, double *value) {
  if (object->type != &PyFloat_Type && object->type != &PyLong_Type) return false;
  *value = PyFloat_AsDouble(object);
  return *value != -1 || went_well();
}

bool read_integer(Object *object, int *value) {
  if (!object || (object->type != &PyLong_Type && object->type != &PyBool_Type)) return false;
  *value = PyLong_AsLong(object);
  return *value != -1 || went_well();
}

int length_of(Object *object) {
  if (!object) return -1;
  bool fits = object->type == &PyList_Type || PyType_IsSubtype(object->type, &PyTuple_Type);
  return fits ? PySequence_Size(object) : -1;
}

Object *item_of(Object *sequence, int position) {
  NEED(position < length_of(sequence));
  return (sequence->type == &PyList_Type ? PyList_GetItem : PyTuple_GetItem)(sequence, position);
}

bool read_integers(Object *sequence, int count, int *values) {
  if (length_of(sequence) != count) return false;
  for (int i = 0; i < count; i++)
    if (!read_integer(item_of(sequence, i), &values[i])) return false;
  return true;
}

void *hold(Call *call, void *object) {
  if (object && call->held < MOST_HELD) return call->holds[call->held++] = object;
  Py_DecRef(object);
  PyErr_Clear();
  return NULL;
}

Array *new_array(Call *call, Type type, int ndim, const int *shape) {
  Dtype *dtype = numpy.dtype_of(type);
  if (!allocator)
    return hold(call, numpy.create(numpy.array_type, dtype, ndim, shape, NULL, NULL, 0, NULL));
  int bytes = ndim * sizeof(int);
  return hold(call,
              PyObject_CallFunction(allocator, "y#N", shape ? (void *)shape : "", bytes, dtype));
}

Array *new_like(Call *call, const Array *array) {
  return new_array(call, array->dtype->number, array->ndim, array->shape);
}

void *scratch(Call *call, double count, int item_size) {
  NEED(count * item_size < MOST_SCRATCH_BYTES);
  int slack = allocator ? 0 : CACHE_LINE - 1;  // none in tests, where it would hide an overrun
  Array *bytes = new_array(call, BOOL, SHAPE((int)count * item_size + slack));
  return bytes ? (void *)(((size_t)bytes->data + slack) & ~slack) : NULL;
}
