#include "formats/protobuf/emitter.h"

#include "base/error.h"
#include "formats/protobuf/encoder.h"

/* Large enough to make the system calls cheap, small enough to stay in the cache. */
enum { BLOCK_SIZE = 256 << 10 };

void graft_emit_number(graft_emitter *emitter, uint32_t number, uint64_t value) {
    graft_emit_varint(emitter, GRAFT_VARINT_TAG(number));
    graft_emit_varint(emitter, value);
}

void graft_emit_bytes(graft_emitter *emitter, uint32_t number, graft_string bytes) {
    graft_emit_header(emitter, number, bytes.size);
    graft_emit_raw(emitter, bytes);
}

graft_open_field graft_emit_open(graft_emitter *emitter, uint32_t number) {
    graft_open_field field = {emitter->size, number, emitter->sizes.count};
    if (emitter->out)
        graft_write_header(emitter->out, number, graft_recall_size(emitter));
    else
        emitter->failed |= !GRAFT_PUSH(emitter->scratch, &emitter->sizes, 0);
    return field;
}

void graft_emit_close(graft_emitter *emitter, graft_open_field field) {
    if (emitter->out || emitter->failed)
        return;
    size_t size = emitter->size - field.start;
    emitter->sizes.items[field.index] = (uint32_t)size;
    emitter->size += graft_field_size(field.number, size) - size;
}

static graft_status emit_twice(graft_emit_function *emit, const void *subject, graft_arena *scratch,
                               graft_sink sink, graft_error *err) {
    graft_emitter emitter = {.scratch = scratch};
    GRAFT_TRY(emit(&emitter, subject, err));
    GRAFT_TRY(graft_check_message_size(emitter.size, err));
    size_t size = GRAFT_MIN(emitter.size, (size_t)BLOCK_SIZE) + GRAFT_OUTPUT_ROOM;
    char *buffer;
    GRAFT_NEED(!emitter.failed && GRAFT_ALLOC(scratch, buffer, size));
    graft_output out = graft_output_to(sink, buffer, size);
    emitter.out = &out;
    GRAFT_TRY(emit(&emitter, subject, err));
    return graft_output_finish(&out, err);
}

graft_status graft_emit_message(graft_emit_function *emit, const void *subject,
                                const graft_allocator *allocator, graft_sink sink, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, allocator);
    graft_status status = emit_twice(emit, subject, &scratch, sink, err);
    graft_arena_release(&scratch);
    return status;
}

graft_status graft_emit_to_memory(graft_emit_function *emit, const void *subject, graft_arena *arena,
                                  graft_string *bytes, graft_error *err) {
    graft_buffer buffer = {arena};
    graft_status status =
        graft_emit_message(emit, subject, arena->allocator, graft_buffer_sink(&buffer), err);
    GRAFT_NEED(status != GRAFT_ERR_IO);
    *bytes = graft_buffer_string(&buffer);
    return status;
}
