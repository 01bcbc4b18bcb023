/* Questions about protobuf-c's descriptors, and paths of fields for error messages. */
#ifndef GRAFT_FORMATS_PROTOBUF_SCHEMA_H
#define GRAFT_FORMATS_PROTOBUF_SCHEMA_H

#include "formats/protobuf/message.h"
#include "formats/protobuf/wire.h"

/* Of one value, outside a packed run. */
static inline uint32_t graft_schema_wire_type(const ProtobufCFieldDescriptor *field) {
    static const uint8_t wire_types[PROTOBUF_C_TYPE_MESSAGE + 1] = {
        [PROTOBUF_C_TYPE_SFIXED32] = GRAFT_WIRE_FIXED32, [PROTOBUF_C_TYPE_FIXED32] = GRAFT_WIRE_FIXED32,
        [PROTOBUF_C_TYPE_FLOAT] = GRAFT_WIRE_FIXED32,    [PROTOBUF_C_TYPE_SFIXED64] = GRAFT_WIRE_FIXED64,
        [PROTOBUF_C_TYPE_FIXED64] = GRAFT_WIRE_FIXED64,  [PROTOBUF_C_TYPE_DOUBLE] = GRAFT_WIRE_FIXED64,
        [PROTOBUF_C_TYPE_STRING] = GRAFT_WIRE_BYTES,     [PROTOBUF_C_TYPE_BYTES] = GRAFT_WIRE_BYTES,
        [PROTOBUF_C_TYPE_MESSAGE] = GRAFT_WIRE_BYTES};
    return wire_types[field->type];
}

static inline size_t graft_fixed_size(uint32_t wire_type) {
    return wire_type == GRAFT_WIRE_FIXED32 ? 4 : 8;
}

static inline bool graft_schema_is_repeated(const ProtobufCFieldDescriptor *field) {
    return field->label == PROTOBUF_C_LABEL_REPEATED;
}

/* NULL if the field is unknown, as protobuf also takes one whose wire type does not fit its number. */
static inline const ProtobufCFieldDescriptor *graft_schema_field(const ProtobufCMessageDescriptor *type,
                                                                 uint32_t tag) {
    uint32_t number = tag >> 3;
    const ProtobufCFieldDescriptor *field =
        number - 1 < type->n_fields && type->fields[number - 1].id == number
            ? &type->fields[number - 1]
            : protobuf_c_message_descriptor_get_field(type, number);
    return field && ((tag & 7) == graft_schema_wire_type(field) ||
                     ((tag & 7) == GRAFT_WIRE_BYTES && graft_schema_is_repeated(field)))
               ? field
               : NULL;
}

/* Moves on to the next field that is not unknown. NULL at the end. */
const ProtobufCFieldDescriptor *graft_next_known_field(const ProtobufCMessageDescriptor *type,
                                                       graft_cursor *cursor, graft_field *field);

/* Whether the type once had a field of this name. */
bool graft_schema_reserves(const ProtobufCMessageDescriptor *type, graft_string name);

/* Whether setting one of the fields clears the other: they are different members of one oneof. */
static inline bool graft_schema_are_rivals(const ProtobufCFieldDescriptor *a,
                                           const ProtobufCFieldDescriptor *b) {
    return (a->flags & b->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) && a != b &&
           a->quantifier_offset == b->quantifier_offset;
}

/* The singular fields met so far in one message, by their place in its type. */
typedef struct graft_seen_fields {
    uint64_t fields;
    bool any_oneof;
} graft_seen_fields;

enum { GRAFT_MAX_SCHEMA_FIELDS = 64 };

const ProtobufCFieldDescriptor *graft_seen_rival(uint64_t seen, const ProtobufCMessageDescriptor *type,
                                                 const ProtobufCFieldDescriptor *field);

/* Notes a singular field. Returns the earlier one that it clashes with, itself or a rival, or NULL. */
GRAFT_INLINE const ProtobufCFieldDescriptor *graft_see_field(graft_seen_fields *seen,
                                                             const ProtobufCMessageDescriptor *type,
                                                             const ProtobufCFieldDescriptor *field) {
    uint64_t bit = (uint64_t)1 << (size_t)(field - type->fields) % GRAFT_MAX_SCHEMA_FIELDS;
    if (seen->fields & bit)
        return field;
    seen->fields |= bit;
    if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF))
        return NULL;
    if (seen->any_oneof)
        return graft_seen_rival(seen->fields, type, field);
    seen->any_oneof = true;
    return NULL;
}

/* Puts "node[3].attr[0].value: " before the message: the fields of `bytes` that lead to the one whose
 * tag is at `place`. Everything before `place` must be well-formed. Long paths lose their middle. */
void graft_error_prepend_path(graft_error *err, const ProtobufCMessageDescriptor *type, graft_string bytes,
                              const char *place);

#endif
