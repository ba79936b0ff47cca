// The twins of convolution.py. Patches are never copied: in a padded copy of a few images, a
// patch's element lies at its place's offset plus its tap's, and the tiles read it from there.
#include "tiles.h"

enum {
  AXES = 3,                  // fewer spatial axes are given leading ones of length 1
  CHUNK = 256,               // places whose products stay in the cache
  LARGEST = 1 << 14,         // of a stride, padding or dilation, so that no offset can wrap
  LARGEST_PADDED = 1 << 26,  // elements in one padded image, for the same reason
  LARGEST_BLOCK = 1 << 22,   // elements in the padded images that share a chunk
};

typedef struct {
  int size[AXES], count[AXES], kernel[AXES], stride[AXES], padding[AXES], dilation[AXES];
  int span[AXES];  // of the padded images, as far as the window reaches
  int batch, groups;
  int channels, filters;       // in one group
  int area, places, padded;    // elements in one channel of an image, a feature and a padded image
  int depth;                   // elements in a patch
  int *place_offsets, *tap_offsets;
} Plan;

// Reads `rank` numbers into the last axes.
static bool read_axes(Object *numbers, int rank, int *axes, int rest) {
  for (int axis = 0; axis < AXES - rank; axis++) axes[axis] = rest;
  return read_integers(numbers, rank, axes + AXES - rank);
}

static void take_axes(const Array *array, int *axes) {
  for (int axis = 0, dim = array->ndim - AXES; axis < AXES; axis++, dim++)
    axes[axis] = dim < 2 ? 1 : array->shape[dim];
}

static bool has_axes(const Array *array, int rank, int first, int second, const int *axes) {
  return array && array->ndim == rank + 2 && array->shape[0] == first &&
         array->shape[1] == second &&
         has_shape(&(Array){.ndim = rank, .shape = array->shape + 2}, rank, axes + AXES - rank);
}

// Completes a plan that has its sizes, counts and channels.
static bool read_window(Plan *p, Object *window, int rank) {
  if (!read_axes(item_of(window, 0), rank, p->kernel, 1) ||
      !read_axes(item_of(window, 1), rank, p->stride, 1) ||
      !read_axes(item_of(window, 2), rank, p->padding, 0) ||
      !read_axes(item_of(window, 3), rank, p->dilation, 1))
    return false;
  double padded = p->channels;
  for (int i = 0; i < AXES; i++) {
    int step = MIN(p->stride[i], p->dilation[i]), leap = MAX(p->stride[i], p->dilation[i]);
    if (p->size[i] < 1 || p->count[i] < 1 || p->kernel[i] < 1 || step < 1) return false;
    if (leap > LARGEST || p->padding[i] > LARGEST || p->padding[i] < -LARGEST) return false;
    double span = (p->count[i] - 1.0) * p->stride[i] + (p->kernel[i] - 1.0) * p->dilation[i] + 1;
    if ((padded *= span) > LARGEST_PADDED) return false;
    p->span[i] = span;
  }
  p->area = product_of(p->size, AXES), p->places = product_of(p->count, AXES);
  p->padded = product_of(p->span, AXES), p->depth = p->channels * product_of(p->kernel, AXES);
  return true;
}

// The byte offsets of a grid in each of several padded blocks, filled up to whole tiles.
static int *grid_offsets(Call *call, const Plan *p, int blocks, int block_step, const int *count,
                         const int *step) {
  int total = blocks * product_of(count, AXES), filled = 0;
  int *offsets = scratch(call, round_up(total, TILE_ROWS), sizeof(int));
  NEED(offsets);
  for (int block = 0; block < blocks; block++)
    for (int z = 0; z < count[0]; z++)
      for (int y = 0; y < count[1]; y++) {
        int row = block * block_step + (z * step[0] * p->span[1] + y * step[1]) * p->span[2];
        for (int x = 0; x < count[2]; x++) offsets[filled++] = (row + x * step[2]) * sizeof(real);
      }
  while (filled % TILE_ROWS) offsets[filled++] = 0;
  return offsets;
}

// Room for `images` padded images, with the offsets into it.
static real *padded_room(Call *call, Plan *p, int images) {
  p->place_offsets = grid_offsets(call, p, images, p->channels * p->padded, p->count, p->stride);
  p->tap_offsets = grid_offsets(call, p, p->channels, p->padded, p->kernel, p->dilation);
  NEED(p->place_offsets && p->tap_offsets);
  return scratch(call, (double)images * p->channels * p->padded, sizeof(real));
}

// Copies what one group's image and its padded form have in common, in either direction.
HOT void exchange(const Plan *p, real *image, real *padded, bool into_padded) {
  int first[AXES], stop[AXES];
  for (int i = 0; i < AXES; i++) {
    first[i] = MAX(-p->padding[i], 0), stop[i] = MIN(p->size[i], p->span[i] - p->padding[i]);
    if (stop[i] <= first[i]) return;
  }
  int width = stop[2] - first[2], image_step = p->size[2], padded_step = p->span[2];
  for (int channel = 0; channel < p->channels; channel++, image += p->area, padded += p->padded)
    for (int z = first[0]; z < stop[0]; z++) {
      real *row = image + (z * p->size[1] + first[1]) * image_step + first[2];
      int line = (z + p->padding[0]) * p->span[1] + first[1] + p->padding[1];
      real *padded_row = padded + line * padded_step + first[2] + p->padding[2];
      for (int y = first[1]; y < stop[1]; y++, row += image_step, padded_row += padded_step)
        copy(into_padded ? padded_row : row, into_padded ? row : padded_row, width);
    }
}

// A block's places run through its images. These two take a chunk of them, image by image.
static void store_features(const Plan *p, real *features, const real *products, int first,
                           int count, const real *bias) {
  int width = round_up(p->filters, TILE_WIDTH);
  for (int done = 0, run; done < count; done += run) {
    int image = (first + done) / p->places, place = (first + done) % p->places;
    run = MIN(count - done, p->places - place);
    copy_transposed(features + image * p->groups * p->filters * p->places + place, p->places,
                    products + done * width, width, run, p->filters, bias);
  }
}

static void pack_features(const Plan *p, real *panels, const real *features, int first, int count) {
  for (int done = 0, run; done < count; done += run) {
    int image = (first + done) / p->places, place = (first + done) % p->places;
    run = MIN(count - done, p->places - place);
    Matrix part = {features + image * p->groups * p->filters * p->places + place, 1, p->places};
    pack_panels(panels + done * TILE_WIDTH, count, part, run, p->filters);
  }
}

// sweep(images, window, groups, count, weight, features, bias)
KERNEL(sweep, 4, 7) {
  Plan p;
  Array *images = dense_array(call, ARG(0), REALS);
  NEED(images && images->ndim > 2 && images->ndim <= 2 + AXES);
  int rank = images->ndim - 2;
  Array *weight = dense_array(call, ARG(4), REALS), *features = dense_array(call, ARG(5), REALS);
  Array *bias = dense_array(call, ARG(6), REALS);
  NEED((weight || ARG(4) == NONE) && (features || ARG(5) == NONE) && (bias || ARG(6) == NONE));
  NEED(weight ? weight->ndim == images->ndim : features && features->ndim == images->ndim);
  int filters = weight ? weight->shape[0] : features->shape[1];
  NEED(read_integer(ARG(2), &p.groups) && p.groups > 0 && read_axes(ARG(3), rank, p.count, 1));
  NEED(images->shape[1] % p.groups == 0 && filters % p.groups == 0);
  p.batch = images->shape[0], p.channels = images->shape[1] / p.groups,
  p.filters = filters / p.groups;
  take_axes(images, p.size);
  NEED(read_window(&p, ARG(1), rank));
  NEED(!weight || has_axes(weight, rank, filters, p.channels, p.kernel));
  NEED(!features || has_axes(features, rank, p.batch, filters, p.count));
  NEED(!bias || has_shape(bias, SHAPE(filters)));

  int block = MIN(MAX(CHUNK / p.places, 1), p.batch);
  block = MAX(MIN(block, LARGEST_BLOCK / (p.channels * p.padded)), 1);
  int width = round_up(p.filters, TILE_WIDTH), height = round_up(p.depth, TILE_ROWS);
  real *padded = padded_room(call, &p, block), *panels = NULL, *sums = NULL;
  real *chunk = scratch(call, (double)MIN(CHUNK, round_up(block * p.places, TILE_ROWS)) * width,
                        sizeof(real));
  NEED(padded && chunk);
  Array *convolved = NULL, *matched = NULL;
  int shape[2 + AXES];
  if (weight) {
    shape[0] = p.batch, shape[1] = filters;
    for (int i = 0; i < rank; i++) shape[2 + i] = p.count[AXES - rank + i];
    NEED(convolved = new_array(call, REALS, rank + 2, shape));
    NEED(panels = scratch(call, (double)p.depth * width, sizeof(real)));
  }
  if (features) {
    shape[0] = filters, shape[1] = p.channels;
    for (int i = 0; i < rank; i++) shape[2 + i] = p.kernel[AXES - rank + i];
    NEED(matched = new_array(call, REALS, rank + 2, shape));
    NEED(sums = scratch(call, (double)height * width, sizeof(real)));
  }

  fill(padded, block * p.channels * p.padded, 0);
  for (int group = 0; group < p.groups; group++) {
    int first_weight = group * p.filters * p.depth;
    const real *shifts = bias ? (real *)bias->data + group * p.filters : NULL;
    if (weight)
      pack_panels(panels, p.depth, (Matrix){(real *)weight->data + first_weight, 1, p.depth},
                  p.depth, p.filters);
    for (int image = 0; image < p.batch; image += block) {
      int taken = MIN(block, p.batch - image), places = taken * p.places;
      for (int i = 0; i < taken; i++)
        exchange(&p, (real *)images->data + ((image + i) * p.groups + group) * p.channels * p.area,
                 padded + i * p.channels * p.padded, true);
      int first_feature = (image * p.groups + group) * p.filters * p.places;
      for (int first = 0; first < places; first += CHUNK) {
        int count = MIN(places - first, CHUNK);
        if (weight) {
          multiply_gathered(chunk, false, padded, p.place_offsets + first, p.tap_offsets, panels,
                            round_up(count, TILE_ROWS), p.depth, width);
          store_features(&p, (real *)convolved->data + first_feature, chunk, first, count, shifts);
        }
        if (features) {
          pack_features(&p, chunk, (real *)features->data + first_feature, first, count);
          multiply_gathered(sums, image || first, padded, p.tap_offsets, p.place_offsets + first,
                            chunk, height, count, width);
        }
      }
    }
    if (features)
      copy_transposed((real *)matched->data + first_weight, p.depth, sums, width, p.depth,
                      p.filters, NULL);
  }
  return TUPLE(weight ? &convolved->head : NONE, features ? &matched->head : NONE);
}

HOT void add_patch(char *place, const int *tap_offsets, const real *patch, int depth) {
  for (int k = 0; k < depth; k++) *(real *)(place + tap_offsets[k]) += patch[k];
}

// spread_patches(features, weight, window, groups, size)
KERNEL(spread_patches, 5, 5) {
  enum { FEW_PLACES = 32 };
  Plan p;
  Array *features = dense_array(call, ARG(0), REALS), *weight = dense_array(call, ARG(1), REALS);
  NEED(features && weight && features->ndim > 2 && features->ndim <= 2 + AXES);
  int rank = features->ndim - 2, filters = features->shape[1];
  NEED(weight->ndim == features->ndim && read_axes(ARG(4), rank, p.size, 1));
  NEED(read_integer(ARG(3), &p.groups) && p.groups > 0 && filters % p.groups == 0);
  p.batch = features->shape[0], p.channels = weight->shape[1], p.filters = filters / p.groups;
  take_axes(features, p.count);
  NEED(read_window(&p, ARG(2), rank) && has_axes(weight, rank, filters, p.channels, p.kernel));

  int shape[2 + AXES] = {p.batch, p.groups * p.channels}, width = round_up(p.depth, TILE_WIDTH);
  for (int i = 0; i < rank; i++) shape[2 + i] = p.size[AXES - rank + i];
  Array *images = new_array(call, REALS, rank + 2, shape);
  real *padded = padded_room(call, &p, 1);
  real *panels = scratch(call, (double)p.filters * width, sizeof(real));
  real *patches = scratch(call, (double)MIN(p.places, FEW_PLACES) * width, sizeof(real));
  NEED(images && padded && panels && patches);

  for (int group = 0; group < p.groups; group++) {
    Matrix weights = {(real *)weight->data + group * p.filters * p.depth, p.depth, 1};
    pack_panels(panels, p.filters, weights, p.filters, p.depth);
    for (int image = 0; image < p.batch; image++) {
      int index = image * p.groups + group;
      Matrix by_place = {(real *)features->data + index * p.filters * p.places, 1, p.places};
      fill(padded, p.channels * p.padded, 0);
      for (int first = 0; first < p.places; first += FEW_PLACES) {
        int count = MIN(p.places - first, FEW_PLACES);
        multiply_panels((Target){patches, width, NULL, 0}, from_element(by_place, first, 0), panels,
                        count, p.filters, width);
        for (int i = 0; i < count; i++)
          add_patch((char *)padded + p.place_offsets[first + i], p.tap_offsets, patches + i * width,
                    p.depth);
      }
      real *out = (real *)images->data + index * p.channels * p.area;
      fill(out, p.channels * p.area, 0);
      exchange(&p, out, padded, false);
    }
  }
  return images;
}
