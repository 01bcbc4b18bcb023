/* Protobuf's maps: repeated entries in no particular order, of which the last with each key counts. */
#ifndef GRAFT_FORMATS_PROTOBUF_MAP_H
#define GRAFT_FORMATS_PROTOBUF_MAP_H

#include "base/table.h"
#include "formats/protobuf/message.h"

/* One from strings to strings or messages. */
typedef struct graft_map {
    graft_symbols keys;
    GRAFT_VEC(graft_string) values; /* By key. `data` is NULL if there is no such entry. */
} graft_map;

/* Reads the entries that are field `number` of `message`. False when out of memory. */
bool graft_read_map(graft_string message, uint32_t number, graft_arena *arena, graft_map *map);

/* Of a regular message. It does not depend on the order of map entries, or of different fields. */
uint64_t graft_message_fingerprint(const ProtobufCMessageDescriptor *type, graft_string message);

#endif
