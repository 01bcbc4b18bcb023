/* Structured messages through protobuf-c, made safe: its unpacker has no depth limit and merges
 * repeated submessages wrongly, so nothing reaches it unchecked. */
#ifndef GRAFT_FORMATS_PROTOBUF_MESSAGE_H
#define GRAFT_FORMATS_PROTOBUF_MESSAGE_H

#include "base/memory.h"

#include <protobuf-c/protobuf-c.h>

/* Protobuf's own default limit. */
enum { GRAFT_MAX_MESSAGE_DEPTH = 100 };

/* Checks that `bytes` are a well-formed message, nested no deeper than the limit, where `depth` levels
 * already lie around it. It never reads the contents of a bytes field, so weights cost nothing. An error
 * gives the path of fields and the cause.
 *
 * Sets *irregular (and never clears it) if some message inside has a singular submessage twice, two
 * members of one oneof, or anything else that a reader which takes fields one by one would misread. */
graft_status graft_message_check(const ProtobufCMessageDescriptor *type, graft_string bytes, unsigned depth,
                                 bool *irregular, graft_error *err);

/* Rewrites a checked message, in linear time, to one that is not irregular at any depth. */
graft_status graft_message_rewrite(const ProtobufCMessageDescriptor *type, graft_string bytes,
                                   bool drops_unknown, graft_arena *arena, graft_string *regular,
                                   graft_error *err);

/* The same, to an equal message. */
static inline graft_status graft_message_normalise(const ProtobufCMessageDescriptor *type, graft_string bytes,
                                                   graft_arena *arena, graft_string *regular,
                                                   graft_error *err) {
    return graft_message_rewrite(type, bytes, false, arena, regular, err);
}

/* Checks, normalises if need be, and unpacks into the arena. `message` is the address of a pointer to
 * the generated struct. Unknown fields are left out, since protobuf-c refuses some of them. */
graft_status graft_message_decode(const ProtobufCMessageDescriptor *type, graft_string bytes,
                                  graft_arena *arena, void *message, graft_error *err);

/* Packs a generated struct into the arena. */
graft_status graft_message_encode(const void *message, graft_arena *arena, graft_string *bytes,
                                  graft_error *err);

static inline graft_string graft_pb_string(ProtobufCBinaryData data) {
    return (graft_string){(const char *)data.data, data.len};
}

/* For messages that are only packed: protobuf-c does not write through the pointer. */
static inline ProtobufCBinaryData graft_pb_bytes(graft_string string) {
    return (ProtobufCBinaryData){string.size, (uint8_t *)string.data};
}

#endif
