#include "formats/message.h"

#include "base/error.h"
#include "formats/encoder.h"
#include "formats/schema.h"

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

/* The tag and the length or varint value, in their shortest form. */
GRAFT_INLINE char *put_header(char *at, const graft_field *field) {
    at = graft_put_varint(at, field->tag);
    if ((field->tag & 7) == GRAFT_WIRE_BYTES)
        return graft_put_varint(at, field->bytes.size);
    return (field->tag & 7) == GRAFT_WIRE_VARINT ? graft_put_varint(at, field->number) : at;
}

/* A padded tag or length defeats protobuf-c, and any reader that works out sizes from contents. */
GRAFT_INLINE bool is_padded(const graft_field *field) {
    ptrdiff_t size = field->bytes.data - field->start;
    char shortest[GRAFT_MAX_HEADER_SIZE];
    if (size <= 2 && (signed char)*field->start >= 0)
        return false;
    return put_header(shortest, field) - shortest != size;
}

static graft_status check_fields(checker *check, const ProtobufCMessageDescriptor *type, graft_string bytes,
                                 unsigned depth) {
    if (depth > GRAFT_MAX_MESSAGE_DEPTH)
        return graft_fail(check->err, GRAFT_ERR_LIMIT, "messages are nested more than %d deep",
                          GRAFT_MAX_MESSAGE_DEPTH);
    graft_cursor cursor = graft_cursor_over(bytes);
    graft_seen_fields seen = {0};
    for (graft_field field; graft_next_field(&cursor, &field);) {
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

/* What counts of one singular field. */
typedef struct survivor {
    const char *last;              /* The tag of its last occurrence; NULL if a rival came later. */
    GRAFT_VEC(graft_string) parts; /* The submessages that merge into its value. */
} survivor;

typedef struct normaliser {
    graft_encoder encoder;
    graft_arena scratch;
    bool drops_unknown;
    survivor *levels[GRAFT_MAX_MESSAGE_DEPTH + 1]; /* Reused by every message at that depth. */
} normaliser;

static void forget(survivor *field) {
    field->last = NULL;
    field->parts.count = 0;
}

static bool find_survivors(graft_arena *scratch, const ProtobufCMessageDescriptor *type, graft_string part,
                           survivor *survivors) {
    graft_cursor cursor = graft_cursor_over(part);
    graft_field field;
    for (const ProtobufCFieldDescriptor *known; (known = graft_next_known_field(type, &cursor, &field));) {
        if (graft_schema_is_repeated(known))
            continue;
        for (unsigned i = 0; (known->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) && i < type->n_fields; i++)
            if (graft_schema_are_rivals(known, &type->fields[i]))
                forget(&survivors[i]);
        survivor *own = &survivors[known - type->fields];
        own->last = field.start;
        if (known->type == PROTOBUF_C_TYPE_MESSAGE && !GRAFT_PUSH(scratch, &own->parts, field.bytes))
            return false;
    }
    return true;
}

static bool copy_field(graft_encoder *encoder, const graft_field *field) {
    char *at = graft_encoder_room(encoder, GRAFT_MAX_HEADER_SIZE);
    if (!at)
        return false;
    graft_encoder_advance(encoder, put_header(at, field));
    return graft_buffer_append(&encoder->buffer, field->bytes);
}

/* Writes the one message that `parts` merge into. False when out of memory. */
static bool merge_parts(normaliser *state, const ProtobufCMessageDescriptor *type, const graft_string *parts,
                        uint32_t part_count, unsigned depth) {
    if (!state->levels[depth] &&
        !GRAFT_ZEROED(&state->scratch, state->levels[depth], GRAFT_MAX_SCHEMA_FIELDS))
        return false;
    survivor *survivors = state->levels[depth];
    for (unsigned i = 0; i < type->n_fields; i++)
        forget(&survivors[i]);
    for (uint32_t i = 0; i < part_count; i++)
        if (!find_survivors(&state->scratch, type, parts[i], survivors))
            return false;
    for (uint32_t i = 0; i < part_count; i++) {
        graft_cursor cursor = graft_cursor_over(parts[i]);
        for (graft_field field; graft_next_field(&cursor, &field);) {
            const ProtobufCFieldDescriptor *known = graft_schema_field(type, field.tag);
            const survivor *singular =
                known && !graft_schema_is_repeated(known) ? &survivors[known - type->fields] : NULL;
            if ((singular && singular->last != field.start) || (!known && state->drops_unknown))
                continue;
            if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE) {
                if (!copy_field(&state->encoder, &field))
                    return false;
                continue;
            }
            uint32_t opened;
            if (!graft_encoder_open(&state->encoder, known->id, &opened) ||
                !merge_parts(state, known->descriptor, singular ? singular->parts.items : &field.bytes,
                             singular ? singular->parts.count : 1, depth + 1))
                return false;
            graft_encoder_close(&state->encoder, opened);
        }
    }
    return true;
}

static graft_status normalise(const ProtobufCMessageDescriptor *type, graft_string bytes, bool drops_unknown,
                              graft_arena *arena, graft_string *regular, graft_error *err) {
    normaliser state = {.encoder.buffer.arena = arena, .drops_unknown = drops_unknown};
    graft_arena_init(&state.scratch, arena->allocator);
    bool merged = graft_encoder_room(&state.encoder, bytes.size + GRAFT_MAX_HEADER_SIZE) &&
                  merge_parts(&state, type, &bytes, 1, 0);
    graft_arena_release(&state.scratch);
    GRAFT_NEED(merged);
    return graft_encoder_finish(&state.encoder, regular, err);
}

graft_status graft_message_normalise(const ProtobufCMessageDescriptor *type, graft_string bytes,
                                     graft_arena *arena, graft_string *regular, graft_error *err) {
    return normalise(type, bytes, false, arena, regular, err);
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
        GRAFT_TRY(normalise(type, bytes, true, arena, &bytes, err));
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
