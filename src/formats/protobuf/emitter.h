/* Streams nested protobuf fields without building them in memory. The same code runs twice: first to
 * measure every nested field, then to write. It must emit the same both times. */
#ifndef GRAFT_FORMATS_PROTOBUF_EMITTER_H
#define GRAFT_FORMATS_PROTOBUF_EMITTER_H

#include "base/text.h"
#include "formats/protobuf/wire.h"

typedef struct graft_emitter {
    graft_output *out; /* NULL while measuring. */
    graft_arena *scratch;
    size_t size;
    graft_u32_vec sizes; /* Of the nested fields, in the order in which they open. */
    uint32_t opened;
    bool failed; /* Out of memory. */
} graft_emitter;

typedef struct graft_open_field {
    size_t start;
    uint32_t number, index;
} graft_open_field;

GRAFT_INLINE void graft_emit_raw(graft_emitter *emitter, graft_string bytes) {
    if (emitter->out)
        graft_output_bytes(emitter->out, bytes);
    else
        emitter->size += bytes.size;
}

/* A varint with no tag, as packed fields hold. */
GRAFT_INLINE void graft_emit_varint(graft_emitter *emitter, uint64_t value) {
    if (emitter->out)
        emitter->out->next = graft_put_varint(graft_output_room(emitter->out), value);
    else
        emitter->size += graft_varint_size(value);
}

/* Starts a field whose size is known; that many bytes must follow. */
GRAFT_INLINE void graft_emit_header(graft_emitter *emitter, uint32_t number, size_t size) {
    if (emitter->out)
        graft_write_header(emitter->out, number, size);
    else
        emitter->size += graft_field_size(number, size) - size;
}

/* The same, for a caller that writes to the output itself. It gets NULL while measuring, and the whole field
 * is counted. */
GRAFT_INLINE graft_output *graft_emit_sized(graft_emitter *emitter, uint32_t number, size_t size) {
    if (emitter->out)
        graft_write_header(emitter->out, number, size);
    else
        emitter->size += graft_field_size(number, size);
    return emitter->out;
}

/* While measuring: counts a field that has no open field within it, and keeps its size for writing. */
GRAFT_INLINE void graft_note_field(graft_emitter *emitter, uint32_t number, size_t size) {
    emitter->failed |= !GRAFT_PUSH(emitter->scratch, &emitter->sizes, (uint32_t)size);
    emitter->size += graft_field_size(number, size);
}

GRAFT_INLINE uint32_t graft_recall_size(graft_emitter *emitter) {
    return emitter->sizes.items[emitter->opened++];
}

/* Not inline: each would be hundreds of bytes at each use. */
void graft_emit_number(graft_emitter *emitter, uint32_t number, uint64_t value);
void graft_emit_bytes(graft_emitter *emitter, uint32_t number, graft_string bytes);
graft_open_field graft_emit_open(graft_emitter *emitter, uint32_t number);
void graft_emit_close(graft_emitter *emitter, graft_open_field field);

typedef graft_status graft_emit_function(graft_emitter *emitter, const void *subject, graft_error *err);

/* Runs both passes. A message too large for protobuf is refused before anything reaches the sink. */
graft_status graft_emit_message(graft_emit_function *emit, const void *subject,
                                const graft_allocator *allocator, graft_sink sink, graft_error *err);
/* The same, into the arena. */
graft_status graft_emit_to_memory(graft_emit_function *emit, const void *subject, graft_arena *arena,
                                  graft_string *bytes, graft_error *err);

#endif
