/* Snappy, with which TensorFlow used to compress a checkpoint's index: a size, and then a series of literal
 * bytes and of copies from what has been written so far. */
#include "formats/tensorflow/checkpoint/checkpoint.h"

enum { LITERAL, NEAR_COPY, COPY, FAR_COPY };

static bool read_number(graft_cursor *in, size_t size, uint64_t *number) {
    if (size > (size_t)(in->end - in->at))
        return false;
    *number = 0;
    for (size_t i = 0; i < size; i++)
        *number |= (uint64_t)(unsigned char)*in->at++ << 8 * i;
    return true;
}

static bool expand_one(graft_cursor *in, char *out, size_t size, size_t *done) {
    enum { LONG_LITERAL = 60 };
    unsigned tag = (unsigned char)*in->at++, kind = tag & 3;
    uint64_t length = tag >> 2, distance = 0;
    if (kind == LITERAL) {
        if ((length >= LONG_LITERAL && !read_number(in, (size_t)length - LONG_LITERAL + 1, &length)) ||
            ++length > (size_t)(in->end - in->at) || length > size - *done)
            return false;
        memcpy(out + *done, in->at, (size_t)length);
        in->at += length;
        *done += (size_t)length;
        return true;
    }
    if (!read_number(in, kind == FAR_COPY ? 4 : kind, &distance))
        return false;
    distance |= kind == NEAR_COPY ? tag >> 5 << 8 : 0;
    length = kind == NEAR_COPY ? (length & 7) + 4 : length + 1;
    if (!distance || distance > *done || length > size - *done)
        return false;
    /* Byte by byte, since a copy may overlap its own result. */
    for (; length--; ++*done)
        out[*done] = out[*done - (size_t)distance];
    return true;
}

graft_status graft_snappy_expand(graft_string packed, graft_arena *arena, graft_string *bytes,
                                 graft_error *err) {
    enum { MOST_GROWTH = 22 }; /* Three bytes can stand for 64. */
    graft_cursor in = graft_cursor_over(packed);
    uint64_t size;
    char *out = NULL;
    bool is_sound = graft_read_varint(&in, &size) && size / MOST_GROWTH <= packed.size && size <= INT32_MAX;
    GRAFT_NEED(!is_sound || GRAFT_ALLOC(arena, out, (size_t)size));
    *bytes = (graft_string){out};
    while (is_sound && in.at < in.end)
        is_sound = expand_one(&in, out, (size_t)size, &bytes->size);
    return is_sound && bytes->size == size
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_INVALID, "it is damaged: a block cannot be decompressed");
}
