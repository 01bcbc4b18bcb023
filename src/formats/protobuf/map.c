#include "formats/protobuf/map.h"

#include "base/text.h"
#include "formats/protobuf/schema.h"

enum { ENTRY_KEY = 1, ENTRY_VALUE };

bool graft_read_map(graft_string message, uint32_t number, graft_arena *arena, graft_map *map) {
    *map = (graft_map){0};
    GRAFT_EACH_BYTES (entry, message, number) {
        uint32_t key;
        if (!graft_symbol_intern(arena, &map->keys, graft_last_bytes(entry, ENTRY_KEY), &key))
            return false;
        while (map->values.count <= key)
            if (!GRAFT_PUSH(arena, &map->values, (graft_string){0}))
                return false;
        graft_string value = graft_last_bytes(entry, ENTRY_VALUE);
        map->values.items[key] = value.data ? value : GRAFT_S("");
    }
    return true;
}

uint64_t graft_message_fingerprint(const ProtobufCMessageDescriptor *type, graft_string message) {
    uint32_t counts[GRAFT_MAX_SCHEMA_FIELDS] = {0};
    uint64_t sum = 0;
    graft_cursor cursor = graft_cursor_over(message);
    graft_field field;
    for (const ProtobufCFieldDescriptor *known; (known = graft_next_known_field(type, &cursor, &field));) {
        const ProtobufCMessageDescriptor *inner =
            known->type == PROTOBUF_C_TYPE_MESSAGE ? known->descriptor : NULL;
        bool is_entry = inner && graft_ends_with(graft_str(inner->short_name), GRAFT_S("Entry"));
        const uint64_t parts[] = {field.tag, is_entry ? 0 : counts[known - type->fields]++,
                                  inner ? graft_message_fingerprint(inner, field.bytes)
                                        : graft_hash(graft_field_record(&field), 0)};
        sum += graft_hash((graft_string){(const char *)parts, sizeof parts}, 0);
    }
    return sum;
}
