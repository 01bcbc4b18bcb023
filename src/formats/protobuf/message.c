#include "formats/protobuf/message.h"

#include "base/error.h"
#include "formats/protobuf/encoder.h"
#include "formats/protobuf/schema.h"

#include <inttypes.h>

typedef struct checker {
    bool irregular, has_unknown;
    const char *place; /* The tag of the field that failed. */
    graft_error *err;
} checker;

/* Says why graft_next_field stopped short of the end. */
static graft_status fail_malformed(const ProtobufCMessageDescriptor *type, graft_cursor cursor,
                                   graft_error *err) {
    uint64_t tag, size;
    if (!graft_read_varint(&cursor, &tag) || tag > UINT32_MAX)
        return graft_fail(err, GRAFT_ERR_INVALID, "a field's tag is cut short or too long");
    if (tag < 8)
        return graft_fail(err, GRAFT_ERR_INVALID, "a field has the number 0");
    const ProtobufCFieldDescriptor *field = graft_schema_field(type, (uint32_t)tag);
    uint32_t wire_type = tag & 7;
    graft_fail(err, GRAFT_ERR_INVALID, "field %" PRIu64, tag >> 3);
    if (field)
        graft_error_append(err, " (%s)", field->name);
    if (wire_type == GRAFT_WIRE_BYTES && graft_read_varint(&cursor, &size))
        graft_error_append(err, " is cut short: it claims %" PRIu64 " bytes, but %td are left", size,
                           cursor.end - cursor.at);
    else if (wire_type <= GRAFT_WIRE_BYTES || wire_type == GRAFT_WIRE_FIXED32)
        graft_error_append(err, " is cut short or holds an overlong number");
    else if (wire_type == GRAFT_WIRE_GROUP)
        graft_error_append(err, " has wire type 3, but no well-formed group follows");
    else
        graft_error_append(err, " has wire type %" PRIu32 ", which no model uses", wire_type);
    return GRAFT_ERR_INVALID;
}

static bool holds_whole_values(graft_string packed, uint32_t wire_type) {
    if (wire_type != GRAFT_WIRE_VARINT)
        return packed.size % graft_fixed_size(wire_type) == 0;
    graft_cursor cursor = graft_cursor_over(packed);
    for (uint64_t value; cursor.at != cursor.end;)
        if (!graft_read_varint(&cursor, &value))
            return false;
    return true;
}

/* A padded tag or length defeats protobuf-c, and any reader that works out sizes from contents. */
GRAFT_INLINE bool is_padded(const graft_field *field) {
    ptrdiff_t size = field->bytes.data - field->start;
    char shortest[GRAFT_MAX_HEADER_SIZE];
    if (size <= 2 && (signed char)*field->start >= 0)
        return false;
    return graft_put_header(shortest, field) - shortest != size;
}

static graft_status check_fields(checker *check, const ProtobufCMessageDescriptor *type, graft_string bytes,
                                 unsigned depth) {
    if (depth > GRAFT_MAX_MESSAGE_DEPTH)
        return graft_fail(check->err, GRAFT_ERR_LIMIT, "messages are nested more than %d deep",
                          GRAFT_MAX_MESSAGE_DEPTH);
    graft_cursor cursor = graft_cursor_over(bytes);
    graft_seen_fields seen = {0};
    for (graft_field field; graft_next_field_inline(&cursor, &field);) {
        const ProtobufCFieldDescriptor *known = graft_schema_field(type, field.tag);
        if (is_padded(&field))
            check->irregular = true;
        if (!known) {
            check->has_unknown = true;
            continue;
        }
        if (!graft_schema_is_repeated(known) && graft_see_field(&seen, type, known))
            check->irregular = true;
        check->place = field.start;
        if (known->type == PROTOBUF_C_TYPE_MESSAGE)
            GRAFT_TRY(check_fields(check, known->descriptor, field.bytes, depth + 1));
        else if ((field.tag & 7) != graft_schema_wire_type(known) &&
                 !holds_whole_values(field.bytes, graft_schema_wire_type(known)))
            return graft_fail(check->err, GRAFT_ERR_INVALID, "a packed value is cut short or overlong");
    }
    if (cursor.at == cursor.end)
        return GRAFT_OK;
    check->place = cursor.at;
    return fail_malformed(type, cursor, check->err);
}

static graft_status check_message(checker *check, const ProtobufCMessageDescriptor *type, graft_string bytes,
                                  unsigned depth) {
    graft_status status = check_fields(check, type, bytes, depth);
    if (status != GRAFT_OK && check->place)
        graft_error_prepend_path(check->err, type, bytes, check->place);
    return status;
}

graft_status graft_message_check(const ProtobufCMessageDescriptor *type, graft_string bytes, unsigned depth,
                                 bool *irregular, graft_error *err) {
    checker check = {.err = err};
    graft_status status = check_message(&check, type, bytes, depth);
    if (check.irregular)
        *irregular = true;
    return status;
}

static void *allocate_in_arena(void *arena, size_t size) {
    return graft_arena_alloc(arena, size, 1);
}

static void leave_in_arena(void *arena, void *block) {
    (void)arena;
    (void)block;
}

graft_status graft_message_decode(const ProtobufCMessageDescriptor *type, graft_string bytes,
                                  graft_arena *arena, void *message, graft_error *err) {
    checker check = {.err = err};
    GRAFT_TRY(check_message(&check, type, bytes, 0));
    if (check.irregular || check.has_unknown)
        GRAFT_TRY(graft_message_rewrite(type, bytes, true, arena, &bytes, err));
    ProtobufCAllocator allocator = {allocate_in_arena, leave_in_arena, arena};
    void *unpacked = protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
    GRAFT_NEED(unpacked);
    memcpy(message, &unpacked, sizeof unpacked);
    return GRAFT_OK;
}

graft_status graft_message_encode(const void *message, graft_arena *arena, graft_string *bytes,
                                  graft_error *err) {
    size_t size = protobuf_c_message_get_packed_size(message);
    GRAFT_TRY(graft_check_message_size(size, err));
    uint8_t *packed;
    GRAFT_NEED(GRAFT_ALLOC(arena, packed, size));
    *bytes = (graft_string){(const char *)packed, protobuf_c_message_pack(message, packed)};
    return GRAFT_OK;
}
