/* Plain loops, which stand in for a device. */
#include "provider.h"

#include <math.h>

OrtStatus *allocate_tensor(const OrtApi *ort, const int64_t *dims, size_t rank, graft_arena *arena,
                           tensor *out, float **data) {
    *out = (tensor){dims, rank, 1};
    for (size_t axis = 0; axis < rank; axis++)
        MEMORY_CHECK(!__builtin_mul_overflow(out->size, dims[axis], &out->size));
    ALLOCATE(arena, *data, out->size);
    out->data = *data;
    return NULL;
}

/* ---- Element by element ---- */

static float apply(uint32_t code, float a, float b) {
    switch (code) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case DIV: return a / b;
    case NEG: return -a;
    case RELU: return a < 0 ? 0 : a;
    case SIGMOID: return 1 / (1 + expf(-a));
    case SQRT: return sqrtf(a);
    default: return tanhf(a);
    }
}

/* Axes count from the last, as broadcasting aligns them. */
static size_t extent(const tensor *t, size_t axis) {
    return axis < t->rank ? (size_t)t->dims[t->rank - 1 - axis] : 1;
}

/* The element of `from` that is broadcast to element `index` of `to`. */
static float element(const tensor *from, const tensor *to, size_t index) {
    if (from->size == to->size)
        return from->data[index];
    size_t offset = 0, stride = 1;
    for (size_t axis = 0; axis < from->rank; axis++) {
        offset += index % extent(to, axis) % extent(from, axis) * stride;
        index /= extent(to, axis);
        stride *= extent(from, axis);
    }
    return from->data[offset];
}

static OrtStatus *elementwise(const OrtApi *ort, uint32_t code, const tensor *a, const tensor *b,
                              graft_arena *arena, tensor *out) {
    int64_t *dims;
    float *data;
    size_t rank = a->rank > b->rank ? a->rank : b->rank;
    ALLOCATE(arena, dims, rank);
    for (size_t axis = 0; axis < rank; axis++) {
        size_t left = extent(a, axis), right = extent(b, axis), both = left == 1 ? right : left;
        REQUIRE(right == both || right == 1, "the shapes of two operands do not broadcast");
        dims[rank - 1 - axis] = (int64_t)both;
    }
    ORT_CHECK(allocate_tensor(ort, dims, rank, arena, out, &data));
    for (size_t i = 0; i < out->size; i++)
        data[i] = apply(code, element(a, out, i), element(b, out, i));
    return NULL;
}

/* ---- Any number of rows, times a matrix ---- */

static OrtStatus *matmul(const OrtApi *ort, bool transposes_b, const tensor *a, const tensor *b,
                         graft_arena *arena, tensor *out) {
    size_t depth = extent(b, !transposes_b), columns = extent(b, transposes_b);
    REQUIRE(a->rank && b->rank == 2 && extent(a, 0) == depth, "the shapes of a product do not fit");
    int64_t *dims;
    float *data;
    ALLOCATE(arena, dims, a->rank);
    memcpy(dims, a->dims, a->rank * sizeof *dims);
    dims[a->rank - 1] = (int64_t)columns;
    ORT_CHECK(allocate_tensor(ort, dims, a->rank, arena, out, &data));
    for (size_t i = 0; i < out->size; i++) {
        size_t row = i / columns, column = i % columns;
        double sum = 0;
        for (size_t k = 0; k < depth; k++)
            sum += (double)a->data[row * depth + k] *
                   b->data[transposes_b ? column * depth + k : k * columns + column];
        data[i] = (float)sum;
    }
    return NULL;
}

/* ---- Convolution of images, as (batch, channel, row, column) ---- */

/* The number of places that a filter takes along one axis, and the padding before the first. */
static int64_t slide(blob_window window, int32_t padding, int64_t size, int64_t filter, int64_t *before) {
    int64_t reach = (filter - 1) * window.dilation + 1;
    if (padding == GIVEN_PADS) {
        int64_t room = size + window.pad_before + window.pad_after - reach;
        *before = window.pad_before;
        return room < 0 ? -1 : room / window.stride + 1;
    }
    int64_t count = (size + window.stride - 1) / window.stride,
            missing = (count - 1) * window.stride + reach - size;
    *before = missing < 0 ? 0 : (missing + (padding == SAME_LOWER)) / 2;
    return count;
}

/* One filter at one place. `image` starts at the first channel of the filter's group. */
static double weigh(const blob_step *s, const tensor *x, const float *image, const tensor *w,
                    const float *filter, int64_t top, int64_t left) {
    double sum = 0;
    for (int64_t channel = 0; channel < w->dims[1]; channel++)
        for (int64_t i = 0; i < w->dims[2]; i++)
            for (int64_t j = 0; j < w->dims[3]; j++, filter++) {
                int64_t row = top + i * s->rows.dilation, column = left + j * s->columns.dilation;
                if (row >= 0 && row < x->dims[2] && column >= 0 && column < x->dims[3])
                    sum += (double)*filter * image[(channel * x->dims[2] + row) * x->dims[3] + column];
            }
    return sum;
}

static OrtStatus *conv(const OrtApi *ort, const blob_step *s, const tensor *x, const tensor *w,
                       const tensor *bias, graft_arena *arena, tensor *out) {
    REQUIRE(x->rank == 4 && w->rank == 4 && w->size && x->dims[1] == w->dims[1] * s->groups &&
                w->dims[0] % s->groups == 0 && (!bias || bias->size == (size_t)w->dims[0]),
            "the shapes of a convolution do not fit");
    int64_t *dims, top, left, filters = w->dims[0];
    float *data;
    ALLOCATE(arena, dims, 4);
    dims[0] = x->dims[0];
    dims[1] = filters;
    dims[2] = slide(s->rows, s->padding, x->dims[2], w->dims[2], &top);
    dims[3] = slide(s->columns, s->padding, x->dims[3], w->dims[3], &left);
    REQUIRE(dims[2] >= 0 && dims[3] >= 0, "a convolution's filter is larger than its image");
    ORT_CHECK(allocate_tensor(ort, dims, 4, arena, out, &data));
    for (int64_t i = 0; i < (int64_t)out->size; i++) {
        int64_t column = i % dims[3], row = i / dims[3] % dims[2], plane = i / dims[3] / dims[2];
        int64_t filter = plane % filters, group = filter / (filters / s->groups);
        int64_t channel = plane / filters * x->dims[1] + group * w->dims[1];
        double sum = weigh(s, x, x->data + channel * x->dims[2] * x->dims[3], w,
                           w->data + filter * ((int64_t)w->size / filters), row * s->rows.stride - top,
                           column * s->columns.stride - left);
        data[i] = (float)(sum + (bias ? bias->data[filter] : 0));
    }
    return NULL;
}

OrtStatus *run_kernel(const OrtApi *ort, const blob_step *s, const tensor *slots, graft_arena *arena,
                      tensor *out) {
    const tensor *a = &slots[s->a], *b = &slots[s->b];
    switch (s->code) {
    case MATMUL: return matmul(ort, s->transposes_b, a, b, arena, out);
    case CONV: return conv(ort, s, a, b, s->bias == NO_SLOT ? NULL : &slots[s->bias], arena, out);
    default: return elementwise(ort, s->code, a, b, arena, out);
    }
}
