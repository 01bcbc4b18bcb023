/* The protobuf wire format: a cursor that slices records into spans, and its writing counterpart. */
#ifndef GRAFT_FORMATS_PROTOBUF_WIRE_H
#define GRAFT_FORMATS_PROTOBUF_WIRE_H

#include "base/output.h"

/* Protobuf's own limit on one message. */
#define GRAFT_MAX_MESSAGE_SIZE ((size_t)INT32_MAX)

enum {
    GRAFT_WIRE_VARINT,
    GRAFT_WIRE_FIXED64,
    GRAFT_WIRE_BYTES,
    GRAFT_WIRE_GROUP,
    GRAFT_WIRE_GROUP_END,
    GRAFT_WIRE_FIXED32
};

#define GRAFT_TAG(number, wire_type) ((uint32_t)(number) << 3 | (wire_type))
#define GRAFT_BYTES_TAG(number) GRAFT_TAG(number, GRAFT_WIRE_BYTES)
#define GRAFT_VARINT_TAG(number) GRAFT_TAG(number, GRAFT_WIRE_VARINT)

typedef struct graft_cursor {
    const char *at, *end;
} graft_cursor;

typedef struct graft_field {
    uint32_t tag;       /* Number and wire type, as GRAFT_TAG makes them. */
    uint64_t number;    /* The value of a varint. */
    graft_string bytes; /* The payload of any other field. */
    const char *start;  /* Of the tag. */
} graft_field;

static inline graft_cursor graft_cursor_over(graft_string bytes) {
    return (graft_cursor){bytes.data, bytes.size ? bytes.data + bytes.size : bytes.data};
}

GRAFT_INLINE bool graft_read_varint(graft_cursor *cursor, uint64_t *value) {
    if (cursor->at != cursor->end && (signed char)*cursor->at >= 0) {
        *value = (unsigned char)*cursor->at++;
        return true;
    }
    *value = 0;
    for (unsigned shift = 0; shift < 70 && cursor->at != cursor->end; shift += 7) {
        unsigned char byte = (unsigned char)*cursor->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* The size of what follows a group's tag, its closing tag included; SIZE_MAX if it is malformed. No model's
 * schema has a group, but an unknown field may be one. */
size_t graft_group_size(graft_cursor cursor, uint32_t tag);

/* False at the end, and at a malformed field, where the cursor then stays short of its end. */
bool graft_next_field(graft_cursor *cursor, graft_field *field);

/* The same for hot loops. Each use takes several hundred bytes. */
GRAFT_INLINE bool graft_next_field_inline(graft_cursor *cursor, graft_field *field) {
    graft_cursor ahead = *cursor;
    uint64_t tag, size = 0;
    if (!graft_read_varint(&ahead, &tag) || tag < 8 || tag > UINT32_MAX)
        return false;
    field->number = 0;
    if ((tag & 7) == GRAFT_WIRE_BYTES) {
        if (!graft_read_varint(&ahead, &size))
            return false;
    } else if ((tag & 7) == GRAFT_WIRE_VARINT) {
        if (!graft_read_varint(&ahead, &field->number))
            return false;
    } else if ((tag & 7) == GRAFT_WIRE_FIXED32 || (tag & 7) == GRAFT_WIRE_FIXED64) {
        size = (tag & 7) == GRAFT_WIRE_FIXED32 ? 4 : 8;
    } else if ((tag & 7) == GRAFT_WIRE_GROUP) {
        size = graft_group_size(ahead, (uint32_t)tag);
    } else {
        return false;
    }
    if (size > (uint64_t)(ahead.end - ahead.at))
        return false;
    field->tag = (uint32_t)tag;
    field->start = cursor->at;
    field->bytes = (graft_string){ahead.at, (size_t)size};
    cursor->at = ahead.at + size;
    return true;
}

/* The field as it is stored, tag included. */
static inline graft_string graft_field_record(const graft_field *field) {
    return (graft_string){field->start, (size_t)(field->bytes.data - field->start) + field->bytes.size};
}

/* The number of a length-delimited field; 0 for any other. */
static inline uint32_t graft_bytes_field_number(const graft_field *field) {
    return (field->tag & 7) == GRAFT_WIRE_BYTES ? field->tag >> 3 : 0;
}

/* Moves on to the next length-delimited field with this number. */
bool graft_next_bytes(graft_cursor *cursor, uint32_t number, graft_string *bytes);

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is the name of the loop's variable. */
#define GRAFT_EACH_BYTES(bytes, message, number)                                                             \
    for (graft_cursor bytes##_cursor = graft_cursor_over(message); bytes##_cursor.at;                        \
         bytes##_cursor.at = NULL)                                                                           \
        for (graft_string bytes; graft_next_bytes(&bytes##_cursor, number, &bytes);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Zeros if there is none. */
graft_field graft_first_field(graft_string message);

/* The last field with this tag, which is the one that counts for a scalar or a string. Zeros if none. */
graft_field graft_last_field(graft_string message, uint32_t tag);
/* Its payload, if it is length-delimited. `data` is NULL if there is none. */
graft_string graft_last_bytes(graft_string message, uint32_t number);
/* Its value, if it is a varint. */
uint64_t graft_last_number(graft_string message, uint32_t number);

static inline size_t graft_varint_size(uint64_t value) {
    size_t size = 1;
    for (; value >= 0x80; value >>= 7)
        size++;
    return size;
}

/* The stored size of a length-delimited field with `size` bytes of payload. */
static inline size_t graft_field_size(uint32_t number, size_t size) {
    return graft_varint_size(GRAFT_BYTES_TAG(number)) + graft_varint_size(size) + size;
}

static inline char *graft_put_varint(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static inline void graft_write_varint_field(graft_output *out, uint32_t number, uint64_t value) {
    out->next = graft_put_varint(graft_put_varint(graft_output_room(out), GRAFT_VARINT_TAG(number)), value);
}

/* Starts a length-delimited field; `size` bytes must follow. */
static inline void graft_write_header(graft_output *out, uint32_t number, size_t size) {
    out->next = graft_put_varint(graft_put_varint(graft_output_room(out), GRAFT_BYTES_TAG(number)), size);
}

#endif
