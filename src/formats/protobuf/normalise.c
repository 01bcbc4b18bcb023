/* Merging what a message states twice, as protobuf's own readers do. */
#include "base/error.h"
#include "formats/protobuf/encoder.h"
#include "formats/protobuf/schema.h"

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
    graft_encoder_advance(encoder, graft_put_header(at, field));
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
        for (graft_field field; graft_next_field_inline(&cursor, &field);) {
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

graft_status graft_message_rewrite(const ProtobufCMessageDescriptor *type, graft_string bytes,
                                   bool drops_unknown, graft_arena *arena, graft_string *regular,
                                   graft_error *err) {
    normaliser state = {.encoder.buffer.arena = arena, .drops_unknown = drops_unknown};
    graft_arena_init(&state.scratch, arena->allocator);
    bool merged = graft_encoder_room(&state.encoder, bytes.size + GRAFT_MAX_HEADER_SIZE) &&
                  merge_parts(&state, type, &bytes, 1, 0);
    graft_arena_release(&state.scratch);
    GRAFT_NEED(merged);
    return graft_encoder_finish(&state.encoder, regular, err);
}
