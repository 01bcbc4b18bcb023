/* The protobuf text format, to and from wire bytes, for any message that has a descriptor. */
#ifndef GRAFT_FORMATS_PROTOBUF_TEXT_TEXT_H
#define GRAFT_FORMATS_PROTOBUF_TEXT_TEXT_H

#include "base/cancel.h"
#include "formats/protobuf/message.h"

/* The bytes are in the arena and borrow nothing from `text`. They are well-formed and not irregular.
 * An error about the text starts with "line:column: ", for the caller to put the file before. */
graft_status graft_text_to_binary(const ProtobufCMessageDescriptor *type, graft_string text,
                                  graft_arena *arena, graft_string *binary, graft_error *err);

/* A type that the text may spell out inside an Any, as `[type.googleapis.com/NAME] { ... }`. */
typedef struct graft_any_type {
    const char *name; /* The public one, such as "tensorflow.AssetFileDef". */
    const ProtobufCMessageDescriptor *type;
} graft_any_type;

typedef struct graft_text_options {
    const graft_any_type *any_types;
    size_t any_type_count;
    graft_cancel cancel;
} graft_text_options;

/* As graft_text_to_binary, for which the options are all zeros. */
graft_status graft_text_to_binary_with(const ProtobufCMessageDescriptor *type, graft_string text,
                                       graft_text_options options, graft_arena *arena, graft_string *binary,
                                       graft_error *err);

/* `binary` need not have been checked. A field that the schema does not name cannot be written as text:
 * that is GRAFT_ERR_UNSUPPORTED, before anything reaches the sink. An Any is written as its URL and its
 * bytes, which every parser reads whether or not it knows the type. */
graft_status graft_binary_to_text(const ProtobufCMessageDescriptor *type, graft_string binary,
                                  const graft_allocator *allocator, graft_sink sink, graft_error *err);

/* The name of the first field, past any byte-order mark, space and comments. Empty if the text does not
 * start like a field. Binary data can, by chance, so compare the result with the names expected. */
graft_string graft_text_first_field(graft_string text);

/* Whether there is nothing past those. */
bool graft_text_is_blank(graft_string text);

#endif
