/* Builds wire bytes front to back when the sizes of nested fields are not known beforehand.
 *
 * Each length gets one byte. The few that need more are widened together at the end, so no byte moves
 * more than once, however deep it lies. */
#ifndef GRAFT_FORMATS_PROTOBUF_ENCODER_H
#define GRAFT_FORMATS_PROTOBUF_ENCODER_H

#include "formats/protobuf/wire.h"

typedef struct graft_pending_length {
    uint32_t offset; /* Of its one byte. */
    uint32_t size;   /* Of the payload. While the field is open: the encoder's `growth` at its start. */
} graft_pending_length;

/* Starts as all zeros but for the arena. */
typedef struct graft_encoder {
    graft_buffer buffer;
    GRAFT_VEC(graft_pending_length) lengths; /* Those that are open or too long, by offset. */
    uint32_t growth;                         /* What widening them will add. */
} graft_encoder;

/* The most that a tag and a varint take. */
enum { GRAFT_MAX_HEADER_SIZE = 15 };

/* The tag and the length or varint value, in their shortest form. */
GRAFT_INLINE char *graft_put_header(char *at, const graft_field *field) {
    at = graft_put_varint(at, field->tag);
    if ((field->tag & 7) == GRAFT_WIRE_BYTES)
        return graft_put_varint(at, field->bytes.size);
    return (field->tag & 7) == GRAFT_WIRE_VARINT ? graft_put_varint(at, field->number) : at;
}

/* Room for `size` bytes, or NULL; the caller writes some and passes their end to graft_encoder_advance. */
GRAFT_INLINE char *graft_encoder_room(graft_encoder *encoder, size_t size) {
    graft_buffer *buffer = &encoder->buffer;
    return GRAFT_RESERVE(buffer->arena, &buffer->bytes, size) ? buffer->bytes.items + buffer->bytes.count
                                                              : NULL;
}

GRAFT_INLINE void graft_encoder_advance(graft_encoder *encoder, const char *end) {
    encoder->buffer.bytes.count = (uint32_t)(end - encoder->buffer.bytes.items);
}

/* Starts a length-delimited field. False when out of memory. */
GRAFT_INLINE bool graft_encoder_open(graft_encoder *encoder, uint32_t number, uint32_t *opened) {
    *opened = encoder->lengths.count;
    char *at = graft_encoder_room(encoder, GRAFT_MAX_HEADER_SIZE);
    if (!at)
        return false;
    graft_encoder_advance(encoder, graft_put_varint(at, GRAFT_BYTES_TAG(number)) + 1);
    return GRAFT_PUSH(encoder->buffer.arena, &encoder->lengths,
                      (graft_pending_length){encoder->buffer.bytes.count - 1, encoder->growth});
}

/* Ends the innermost open field. */
GRAFT_INLINE void graft_encoder_close(graft_encoder *encoder, uint32_t opened) {
    graft_pending_length *length = &encoder->lengths.items[opened];
    length->size = encoder->buffer.bytes.count - length->offset - 1 + encoder->growth - length->size;
    if (length->size < 0x80) {
        encoder->buffer.bytes.items[length->offset] = (char)length->size;
        encoder->lengths.count = opened;
    } else {
        encoder->growth += (uint32_t)graft_varint_size(length->size) - 1;
    }
}

/* Every field must have been closed. The bytes are in the encoder's arena. */
graft_status graft_encoder_finish(graft_encoder *encoder, graft_string *bytes, graft_error *err);

/* Fails if protobuf could not read a message of this size. */
graft_status graft_check_message_size(size_t size, graft_error *err);

#endif
