#include "formats/protobuf/schema.h"

#include "base/error.h"
#include "base/text.h"

const ProtobufCFieldDescriptor *graft_next_known_field(const ProtobufCMessageDescriptor *type,
                                                       graft_cursor *cursor, graft_field *field) {
    const ProtobufCFieldDescriptor *known = NULL;
    while (!known && graft_next_field_inline(cursor, field))
        known = graft_schema_field(type, field->tag);
    return known;
}

/* protobuf-c's descriptors leave reserved names out. */
bool graft_schema_reserves(const ProtobufCMessageDescriptor *type, graft_string name) {
    static const char reserved[][2][20] = {{"AttributeProto", "v"},
                                           {"FunctionProto", "since_version"},
                                           {"FunctionProto", "status"},
                                           {"GraphProto", "domain"},
                                           {"GraphProto", "ir_version"},
                                           {"GraphProto", "producer_tag"},
                                           {"GraphProto", "producer_version"},
                                           {"SavedObject", "attributes"}};
    for (size_t i = 0; i < GRAFT_COUNT(reserved); i++)
        if (!strcmp(type->short_name, reserved[i][0]) && graft_string_is(name, reserved[i][1]))
            return true;
    return false;
}

const ProtobufCFieldDescriptor *graft_seen_rival(uint64_t seen, const ProtobufCMessageDescriptor *type,
                                                 const ProtobufCFieldDescriptor *field) {
    for (const ProtobufCFieldDescriptor *other = type->fields; seen; seen >>= 1, other++)
        if ((seen & 1) && graft_schema_are_rivals(field, other))
            return other;
    return NULL;
}

/* The field of `bytes` that holds `place`, and how many with its number come before it. */
static bool find_holder(graft_string bytes, const char *place, graft_field *holder, size_t *index) {
    graft_cursor cursor = graft_cursor_over(bytes);
    do {
        if (!graft_next_field(&cursor, holder))
            return false;
    } while (cursor.at <= place);
    *index = 0;
    cursor = (graft_cursor){bytes.data, holder->start};
    for (graft_field field; graft_next_field(&cursor, &field);)
        *index += field.tag >> 3 == holder->tag >> 3;
    return true;
}

void graft_error_prepend_path(graft_error *err, const ProtobufCMessageDescriptor *type, graft_string bytes,
                              const char *place) {
    enum { HEAD = 10, TAIL = 3 };
    struct {
        const ProtobufCFieldDescriptor *field;
        size_t index;
    } steps[GRAFT_MAX_MESSAGE_DEPTH + 1];
    size_t count = 0;
    graft_field holder;
    while (count < GRAFT_COUNT(steps) && find_holder(bytes, place, &holder, &steps[count].index)) {
        const ProtobufCFieldDescriptor *field = graft_schema_field(type, holder.tag);
        if (!field)
            break;
        steps[count++].field = field;
        if (holder.start == place || field->type != PROTOBUF_C_TYPE_MESSAGE)
            break;
        type = field->descriptor;
        bytes = holder.bytes;
    }
    graft_error path = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == HEAD && count > HEAD + TAIL) {
            graft_error_append(&path, "..");
            i = count - TAIL;
        }
        graft_error_append(&path, "%s%s", i ? "." : "", steps[i].field->name);
        if (graft_schema_is_repeated(steps[i].field))
            graft_error_append(&path, "[%zu]", steps[i].index);
    }
    if (count)
        graft_error_prepend(err, "%s", path.message);
}
