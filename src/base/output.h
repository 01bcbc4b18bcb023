/* Buffered output to a sink. After a failed write the rest is dropped, so writers check once, at the end. */
#ifndef GRAFT_BASE_OUTPUT_H
#define GRAFT_BASE_OUTPUT_H

#include "base/memory.h"

typedef struct graft_output {
    char *next, *end, *start;
    graft_sink sink;
    bool failed;
} graft_output;

/* What graft_output_room gives, and so the smallest buffer. For a file, a buffer is best a power of two and
 * this much more. */
enum { GRAFT_OUTPUT_ROOM = 64 };

graft_output graft_output_to(graft_sink sink, char *buffer, size_t size);
void graft_output_flush(graft_output *out);
/* Flushes, and reports whether every write went through. */
graft_status graft_output_finish(graft_output *out, graft_error *err);

void graft_output_spill(graft_output *out);
void graft_output_large(graft_output *out, graft_string bytes);

static inline void graft_output_bytes(graft_output *out, graft_string bytes) {
    if (bytes.size > (size_t)(out->end - out->next)) {
        graft_output_large(out, bytes);
    } else if (bytes.size) {
        memcpy(out->next, bytes.data, bytes.size);
        out->next += bytes.size;
    }
}

static inline void graft_output_text(graft_output *out, const char *text) {
    graft_output_bytes(out, graft_str(text));
}

/* Room for a few bytes; the caller writes them and moves `out->next` past them. */
static inline char *graft_output_room(graft_output *out) {
    if (out->end - out->next < GRAFT_OUTPUT_ROOM)
        graft_output_spill(out);
    return out->next;
}

void graft_output_int(graft_output *out, int64_t value);

/* Collects what is written to its sink in an arena. */
typedef struct graft_buffer {
    graft_arena *arena;
    GRAFT_VEC(char) bytes;
} graft_buffer;

/* False when out of memory. */
bool graft_buffer_append(graft_buffer *buffer, graft_string bytes);
graft_sink graft_buffer_sink(graft_buffer *buffer);

static inline graft_string graft_buffer_string(const graft_buffer *buffer) {
    return (graft_string){buffer->bytes.items, buffer->bytes.count};
}

#endif
