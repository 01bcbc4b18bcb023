#include "base/output.h"

#include "base/text.h"

graft_output graft_output_to(graft_sink sink, char *buffer, size_t size) {
    return (graft_output){.next = buffer, .end = buffer + size, .start = buffer, .sink = sink};
}

static void pass_on(graft_output *out, const char *bytes, size_t size) {
    if (size && !out->failed)
        out->failed = !out->sink.write(out->sink.user, bytes, size);
}

void graft_output_flush(graft_output *out) {
    pass_on(out, out->start, (size_t)(out->next - out->start));
    out->next = out->start;
}

graft_status graft_output_finish(graft_output *out, graft_error *err) {
    graft_output_flush(out);
    return out->failed ? graft_fail(err, GRAFT_ERR_IO, "the output could not be written") : GRAFT_OK;
}

/* Until the end, only whole blocks are passed on, since aligned writes are the cheapest for a file. */
static size_t block_size(const graft_output *out) {
    size_t size = (size_t)(out->end - out->start);
    return size >= 2 * (size_t)GRAFT_OUTPUT_ROOM ? size - GRAFT_OUTPUT_ROOM : size;
}

void graft_output_spill(graft_output *out) {
    size_t used = (size_t)(out->next - out->start), size = GRAFT_MIN(used, block_size(out));
    pass_on(out, out->start, size);
    memmove(out->start, out->start + size, used - size);
    out->next -= size;
}

void graft_output_large(graft_output *out, graft_string bytes) {
    size_t block = block_size(out);
    while (bytes.size) {
        size_t used = (size_t)(out->next - out->start), size = 0;
        if (used >= block) {
            graft_output_spill(out);
        } else if (!used && bytes.size >= block) {
            pass_on(out, bytes.data, size = bytes.size - bytes.size % block);
        } else {
            memcpy(out->next, bytes.data, size = GRAFT_MIN(bytes.size, block - used));
            out->next += size;
        }
        bytes = graft_string_from(bytes, size);
    }
}

void graft_output_int(graft_output *out, int64_t value) {
    char *at = graft_output_room(out);
    if (value < 0)
        *at++ = '-';
    out->next = graft_put_decimal(at, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

bool graft_buffer_append(graft_buffer *buffer, graft_string bytes) {
    if (!GRAFT_RESERVE(buffer->arena, &buffer->bytes, bytes.size))
        return false;
    if (bytes.size)
        memcpy(buffer->bytes.items + buffer->bytes.count, bytes.data, bytes.size);
    buffer->bytes.count += (uint32_t)bytes.size;
    return true;
}

static bool append_to_buffer(void *buffer, const void *bytes, size_t size) {
    return graft_buffer_append(buffer, (graft_string){bytes, size});
}

graft_sink graft_buffer_sink(graft_buffer *buffer) {
    return (graft_sink){append_to_buffer, buffer};
}
