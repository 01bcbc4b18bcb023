/* Reading a tensor or a part of it. A partitioned or a large tensor is stored as slices, each under a key of
 * its own, and those need not be the parts that are asked for. */
#include "formats/tensorflow/checkpoint/checkpoint.h"

/* Finding overlaps takes time in the square of this. */
enum { MOST_SLICES = 1 << 14 };

typedef struct piece {
    graft_extent *box; /* No length is -1. */
    graft_string entry;
    graft_tensor tensor;
} piece;

typedef struct reading {
    const graft_checkpoint *checkpoint;
    graft_arena *scratch;
    graft_saved_name name;
    graft_shape whole;
    graft_extent *wanted;
    GRAFT_VEC(piece) pieces; /* Those that overlap the wanted part. */
} reading;

/* Spells out the lengths. False unless the box lies within the shape. */
static bool settle_box(graft_extent *box, graft_shape shape) {
    for (int64_t axis = 0; axis < shape.rank; axis++) {
        if (box[axis].length == -1)
            box[axis] = (graft_extent){0, shape.dims[axis]};
        if (box[axis].start < 0 || box[axis].length < 0 ||
            box[axis].length > shape.dims[axis] - box[axis].start)
            return false;
    }
    return true;
}

/* The text has the whole tensor's sizes, and then for each axis "START,LENGTH" or "-". */
static bool parse_slice(graft_string text, graft_shape whole, graft_extent *box) {
    graft_string word, start;
    for (int64_t axis = 0, size; axis < whole.rank; axis++)
        if (!graft_string_split(&text, ' ', &word) || !graft_parse_int(word, &size) ||
            size != whole.dims[axis])
            return false;
    for (int64_t axis = 0; axis < whole.rank; axis++)
        if (!graft_string_split(&text, ':', &word) ||
            !(graft_string_is(word, "-") ||
              (graft_string_split(&word, ',', &start) && graft_parse_int(start, &box[axis].start) &&
               graft_parse_int(word, &box[axis].length))))
            return false;
    return !text.size;
}

static graft_extent *new_whole_box(const reading *r) {
    graft_extent *box = graft_arena_alloc(r->scratch, (size_t)r->whole.rank, sizeof *box);
    for (int64_t axis = 0; box && axis < r->whole.rank; axis++)
        box[axis] = (graft_extent){0, -1};
    return box;
}

static graft_extent overlap_of(graft_extent a, graft_extent b) {
    int64_t start = GRAFT_MAX(a.start, b.start), end = GRAFT_MIN(a.start + a.length, b.start + b.length);
    return (graft_extent){start, GRAFT_MAX(end - start, 0)};
}

/* The tensor must have some elements, so that the count cannot overflow. */
static int64_t count_shared(const graft_extent *a, const graft_extent *b, int64_t rank) {
    int64_t count = 1;
    for (int64_t axis = 0; axis < rank; axis++)
        count *= overlap_of(a[axis], b[axis]).length;
    return count;
}

/* A signed number in TensorFlow's "ordered code": big-endian, with one leading bit flipped for each byte. */
static char *put_ordered(char *at, int64_t number) {
    uint64_t sign = number < 0 ? UINT64_MAX : 0, magnitude = (uint64_t)number ^ sign;
    unsigned size = (magnitude ? graft_highest_bit(magnitude) + 1 : 0) / 7 + 1,
             flipped = 0xFFFFu << (16 - size);
    for (unsigned i = 0; i < size; i++) {
        unsigned shift = 8 * (size - 1 - i);
        *at++ =
            (char)((shift < 64 ? (uint64_t)number >> shift : sign) ^ (i < 2 ? flipped >> (8 - 8 * i) : 0));
    }
    return at;
}

/* A zero, the tensor's name, its rank, and each extent, all in ordered code. `data` is NULL without memory.
 */
static graft_string key_of_slice(const reading *r, const graft_extent *box) {
    enum { LONGEST_NUMBER = 10 };
    graft_string name = r->name.key;
    char *key, *at;
    if (!(at = GRAFT_ALLOC(r->scratch, key, 2 * (name.size + LONGEST_NUMBER * (size_t)r->whole.rank) + 5)))
        return (graft_string){0};
    *at++ = 0;
    for (size_t i = 0; i < name.size; i++) {
        *at++ = name.data[i];
        if (!name.data[i] || name.data[i] == '\xff')
            *at++ = (char)~name.data[i];
    }
    *at++ = 0;
    *at++ = 1;
    *at++ = (char)(r->whole.rank != 0);
    if (r->whole.rank)
        *at++ = (char)r->whole.rank;
    for (int64_t axis = 0; axis < r->whole.rank; axis++)
        at = put_ordered(put_ordered(at, box[axis].start), box[axis].length);
    return (graft_string){key, (size_t)(at - key)};
}

static graft_status bad_slices(const char *how, graft_error *err) {
    return graft_fail(err, GRAFT_ERR_INVALID, "the index is damaged: %s", how);
}

static graft_status add_slice(reading *r, graft_string slice, graft_error *err) {
    graft_extent *box = new_whole_box(r);
    int64_t rank = 0;
    GRAFT_NEED(box);
    GRAFT_EACH_BYTES (extent, slice, TF_SLICE_EXTENT) {
        graft_field length = graft_last_field(extent, GRAFT_VARINT_TAG(TF_EXTENT_LENGTH));
        if (rank++ < r->whole.rank)
            box[rank - 1] = (graft_extent){(int64_t)graft_last_number(extent, TF_EXTENT_START),
                                           length.tag ? (int64_t)length.number : -1};
    }
    graft_string key = key_of_slice(r, box);
    GRAFT_NEED(key.data);
    piece found = {box, graft_checkpoint_entry(r->checkpoint, key)};
    if (rank != r->whole.rank || !settle_box(box, r->whole) || !found.entry.data)
        return bad_slices("a slice is missing, or lies outside the tensor", err);
    GRAFT_NEED(!count_shared(box, r->wanted, rank) || GRAFT_PUSH(r->scratch, &r->pieces, found));
    return r->pieces.count > MOST_SLICES
               ? graft_fail(err, GRAFT_ERR_LIMIT, "it has more than %d slices", MOST_SLICES)
               : GRAFT_OK;
}

/* Each wanted element must be in just one piece. */
static graft_status find_pieces(reading *r, graft_string entry, int64_t count, graft_error *err) {
    GRAFT_EACH_BYTES (slice, entry, TF_SAVED_SLICE)
        GRAFT_TRY(add_slice(r, slice, err));
    if (!graft_last_bytes(entry, TF_SAVED_SLICE).data) {
        piece only = {new_whole_box(r), entry};
        GRAFT_NEED(only.box && settle_box(only.box, r->whole) && GRAFT_PUSH(r->scratch, &r->pieces, only));
    }
    for (uint32_t i = 0; i < r->pieces.count; i++) {
        for (uint32_t j = 0; j < i; j++)
            if (count_shared(r->pieces.items[i].box, r->pieces.items[j].box, r->whole.rank))
                return bad_slices("its slices overlap", err);
        count -= count_shared(r->pieces.items[i].box, r->wanted, r->whole.rank);
    }
    return count ? graft_fail(err, GRAFT_ERR_INVALID, "the checkpoint has only a part of it") : GRAFT_OK;
}

static graft_status read_piece(const reading *r, piece *p, graft_type type, graft_arena *storage,
                               graft_error *err) {
    GRAFT_TRY(graft_describe_entry(p->entry, r->scratch, &p->tensor, err));
    bool fits = p->tensor.type == type && p->tensor.shape.rank == r->whole.rank;
    for (int64_t axis = 0; fits && axis < r->whole.rank; axis++)
        fits = p->tensor.shape.dims[axis] == p->box[axis].length;
    return fits ? graft_read_entry(r->checkpoint, p->entry, storage, &p->tensor, err)
                : bad_slices("a slice has the wrong type or shape", err);
}

/* Copies the wanted elements of a piece, one run along the last axis at a time. */
static void copy_piece(const reading *r, const piece *p, char *target) {
    const char *source = p->tensor.strings ? (const char *)p->tensor.strings : p->tensor.data.data;
    int64_t last = r->whole.rank - 1, run = overlap_of(p->box[last], r->wanted[last]).length;
    size_t width = graft_saved_width(p->tensor.type);
    for (int64_t done = 0, count = count_shared(p->box, r->wanted, r->whole.rank); done < count;
         done += run) {
        int64_t rest = done, from = 0, to = 0, from_stride = 1, to_stride = 1;
        for (int64_t axis = last; axis >= 0; axis--) {
            graft_extent shared = overlap_of(p->box[axis], r->wanted[axis]);
            int64_t index = shared.start + rest % shared.length;
            from += (index - p->box[axis].start) * from_stride;
            to += (index - r->wanted[axis].start) * to_stride;
            rest /= shared.length;
            from_stride *= p->box[axis].length;
            to_stride *= r->wanted[axis].length;
        }
        memcpy(target + (size_t)to * width, source + (size_t)from * width, (size_t)run * width);
    }
}

static graft_status read_elements(reading *r, graft_string entry, graft_arena *storage, graft_tensor *tensor,
                                  graft_error *err) {
    int64_t count = graft_shape_elements(tensor->shape);
    GRAFT_TRY(find_pieces(r, entry, count, err));
    piece *pieces = r->pieces.items;
    bool has_strings = tensor->type == GRAFT_TYPE_STRING,
         is_stored_so =
             r->pieces.count == 1 && count_shared(pieces->box, pieces->box, r->whole.rank) == count;
    for (uint32_t i = 0; i < r->pieces.count; i++)
        GRAFT_TRY(
            read_piece(r, &pieces[i], tensor->type, is_stored_so || has_strings ? storage : r->scratch, err));
    if (is_stored_so) {
        pieces->tensor.shape = tensor->shape;
        *tensor = pieces->tensor;
        return GRAFT_OK;
    }
    size_t width = graft_saved_width(tensor->type);
    void *elements = (uint64_t)count <= SIZE_MAX ? graft_arena_alloc(storage, (size_t)count, width) : NULL;
    GRAFT_NEED(elements);
    for (uint32_t i = 0; i < r->pieces.count; i++)
        copy_piece(r, &pieces[i], elements);
    if (has_strings) {
        tensor->strings = elements;
        tensor->string_count = (size_t)count;
    } else {
        tensor->data = (graft_string){elements, (size_t)count * width};
    }
    return GRAFT_OK;
}

static graft_status read_tensor(reading *r, bool with_data, graft_arena *storage, graft_tensor *tensor,
                                graft_error *err) {
    enum { MOST_AXES = 254 }; /* TensorFlow's own limit. */
    graft_string entry = graft_checkpoint_entry(r->checkpoint, r->name.key);
    int64_t *dims;
    if (!entry.data)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "the checkpoint %s has no tensor \"%.*s\"",
                          r->checkpoint->prefix, GRAFT_FMT(r->name.key));
    GRAFT_TRY(graft_describe_entry(entry, r->scratch, tensor, err));
    r->whole = tensor->shape;
    if (r->whole.rank > MOST_AXES)
        return bad_slices("it has too many axes", err);
    GRAFT_NEED((r->wanted = new_whole_box(r)) && GRAFT_ALLOC(storage, dims, (size_t)r->whole.rank));
    if ((r->name.slice.size && !parse_slice(r->name.slice, r->whole, r->wanted)) ||
        !settle_box(r->wanted, r->whole))
        return graft_fail(err, GRAFT_ERR_INVALID,
                          "the slice \"%.*s\" does not fit \"%.*s\" of the checkpoint",
                          GRAFT_FMT(r->name.slice), GRAFT_FMT(r->name.key));
    for (int64_t axis = 0; axis < r->whole.rank; axis++)
        dims[axis] = r->wanted[axis].length;
    tensor->shape.dims = dims;
    return with_data && graft_shape_elements(tensor->shape) > 0
               ? read_elements(r, entry, storage, tensor, err)
               : GRAFT_OK;
}

graft_status graft_checkpoint_read(const graft_checkpoint *checkpoint, graft_saved_name name, bool with_data,
                                   graft_arena *storage, graft_tensor *tensor, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, storage->allocator);
    graft_status status =
        read_tensor(&(reading){checkpoint, &scratch, name}, with_data, storage, tensor, err);
    graft_arena_release(&scratch);
    return status;
}
