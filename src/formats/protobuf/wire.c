#include "formats/protobuf/wire.h"

#include "formats/protobuf/message.h"

size_t graft_group_size(graft_cursor cursor, uint32_t tag) {
    const char *start = cursor.at;
    uint64_t open[GRAFT_MAX_MESSAGE_DEPTH] = {tag >> 3};
    for (unsigned depth = 1; depth;) {
        graft_cursor ahead = cursor;
        graft_field field;
        uint64_t next;
        if (!graft_read_varint(&ahead, &next) || next < 8 || next > UINT32_MAX)
            return SIZE_MAX;
        if ((next & 7) == GRAFT_WIRE_GROUP) {
            if (depth == GRAFT_COUNT(open))
                return SIZE_MAX;
            open[depth++] = next >> 3;
        } else if ((next & 7) == GRAFT_WIRE_GROUP_END) {
            if (open[--depth] != next >> 3)
                return SIZE_MAX;
        } else {
            ahead = cursor;
            if (!graft_next_field(&ahead, &field))
                return SIZE_MAX;
        }
        cursor = ahead;
    }
    return (size_t)(cursor.at - start);
}

bool graft_next_field(graft_cursor *cursor, graft_field *field) {
    return graft_next_field_inline(cursor, field);
}

graft_field graft_first_field(graft_string message) {
    graft_cursor cursor = graft_cursor_over(message);
    graft_field field = {0};
    graft_next_field_inline(&cursor, &field);
    return field;
}

graft_field graft_last_field(graft_string message, uint32_t tag) {
    graft_cursor cursor = graft_cursor_over(message);
    graft_field field, last = {0};
    while (graft_next_field_inline(&cursor, &field))
        if (field.tag == tag)
            last = field;
    return last;
}

graft_string graft_last_bytes(graft_string message, uint32_t number) {
    graft_cursor cursor = graft_cursor_over(message);
    graft_string last = {0};
    for (graft_field field; graft_next_field_inline(&cursor, &field);)
        if (field.tag == GRAFT_BYTES_TAG(number))
            last = field.bytes;
    return last;
}

uint64_t graft_last_number(graft_string message, uint32_t number) {
    return graft_last_field(message, GRAFT_VARINT_TAG(number)).number;
}

bool graft_next_bytes(graft_cursor *cursor, uint32_t number, graft_string *bytes) {
    for (graft_field field; graft_next_field_inline(cursor, &field);) {
        if (field.tag == GRAFT_BYTES_TAG(number)) {
            *bytes = field.bytes;
            return true;
        }
    }
    return false;
}
