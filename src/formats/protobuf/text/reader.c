/* Text to wire bytes, in one pass. */
#include "base/error.h"
#include "base/text.h"
#include "formats/protobuf/schema.h"
#include "formats/protobuf/text/lexer.h"
#include "formats/protobuf/text/text.h"

#include <inttypes.h>

typedef struct text_reader {
    graft_text_lexer lexer;
    graft_encoder encoder;
    graft_text_options options;
    size_t message_count;
    /* Values of a packed field that follow one another share one run, which is still open. */
    const ProtobufCFieldDescriptor *run_field;
    uint32_t run;
    unsigned depth;
    graft_error *err;
} text_reader;

/* A name holds no NUL, so this stops at the end of `text`. */
GRAFT_INLINE bool is_named(graft_string name, const char *text) {
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] != text[i])
            return false;
    return !text[name.size];
}

static graft_status fail_value(text_reader *reader, const char *place, const char *expected,
                               const ProtobufCFieldDescriptor *field) {
    graft_lex_unexpected(&reader->lexer, place, expected, reader->err);
    graft_error_append(reader->err, " for \"%s\"", field->name);
    return GRAFT_ERR_INVALID;
}

/* A negative value comes back in two's complement. */
static graft_status read_integer(text_reader *reader, const ProtobufCFieldDescriptor *field, int64_t least,
                                 uint64_t most, uint64_t *value) {
    const char *place = reader->lexer.at;
    bool negative = least < 0 && graft_lex_symbol(&reader->lexer, '-');
    if (graft_lex_integer(&reader->lexer, value) && *value <= most + negative) {
        *value = negative ? 0 - *value : *value;
        return GRAFT_OK;
    }
    graft_lex_unexpected(&reader->lexer, place, "an integer", reader->err);
    graft_error_append(reader->err, " from %" PRId64 " to %" PRIu64 " for \"%s\"", least, most, field->name);
    return GRAFT_ERR_INVALID;
}

static graft_status read_real(text_reader *reader, const ProtobufCFieldDescriptor *field, uint64_t *bits) {
    const char *place = reader->lexer.at;
    uint64_t negative = graft_lex_symbol(&reader->lexer, '-');
    double value;
    if (!graft_lex_real(&reader->lexer, &value))
        return fail_value(reader, place, "a decimal number, inf or nan", field);
    if (field->type == PROTOBUF_C_TYPE_DOUBLE) {
        memcpy(bits, &value, sizeof value);
        *bits |= negative << 63;
    } else {
        /* Protobuf also rounds twice, first to a double, and both must read a file alike. */
        float single = (float)value;
        uint32_t single_bits;
        memcpy(&single_bits, &single, sizeof single);
        *bits = single_bits | negative << 31;
    }
    return GRAFT_OK;
}

static graft_status read_bool(text_reader *reader, const ProtobufCFieldDescriptor *field, uint64_t *value) {
    graft_string name = graft_lex_name(&reader->lexer);
    *value = is_named(name, "true") || is_named(name, "True") || is_named(name, "t");
    if (*value || is_named(name, "false") || is_named(name, "False") || is_named(name, "f"))
        return GRAFT_OK;
    if (!name.size && graft_lex_integer(&reader->lexer, value) && *value <= 1)
        return GRAFT_OK;
    return fail_value(reader, name.data, "true or false", field);
}

static graft_status read_enum(text_reader *reader, const ProtobufCFieldDescriptor *field, uint64_t *value) {
    const ProtobufCEnumDescriptor *type = field->descriptor;
    graft_text_lexer *lexer = &reader->lexer;
    if (lexer->at != lexer->end && (*lexer->at == '-' || graft_char_is(*lexer->at, GRAFT_CHAR_DIGIT)))
        return read_integer(reader, field, INT32_MIN, INT32_MAX, value);
    graft_string name = graft_lex_name(lexer);
    for (unsigned i = 0; i < type->n_values; i++) {
        if (is_named(name, type->values[i].name)) {
            *value = (uint64_t)(int64_t)type->values[i].value;
            return GRAFT_OK;
        }
    }
    graft_lex_unexpected(lexer, name.data, "a value of ", reader->err);
    graft_error_append(reader->err, "%s for \"%s\"", type->short_name, field->name);
    graft_nearest nearest = graft_nearest_to(name);
    for (unsigned i = 0; name.size && i < type->n_values; i++)
        graft_nearest_offer(&nearest, graft_str(type->values[i].name));
    graft_error_suggest(reader->err, &nearest);
    return GRAFT_ERR_INVALID;
}

/* The value of a varint, or the bits of a fixed-size field. */
static graft_status read_bits(text_reader *reader, const ProtobufCFieldDescriptor *field, uint64_t *bits) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SFIXED32: return read_integer(reader, field, INT32_MIN, INT32_MAX, bits);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32: return read_integer(reader, field, 0, UINT32_MAX, bits);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64: return read_integer(reader, field, 0, UINT64_MAX, bits);
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE: return read_real(reader, field, bits);
    case PROTOBUF_C_TYPE_BOOL: return read_bool(reader, field, bits);
    case PROTOBUF_C_TYPE_ENUM: return read_enum(reader, field, bits);
    default: return read_integer(reader, field, INT64_MIN, INT64_MAX, bits);
    }
}

static graft_status read_number(text_reader *reader, const ProtobufCFieldDescriptor *field) {
    graft_error *err = reader->err;
    uint64_t bits = 0;
    GRAFT_TRY(read_bits(reader, field, &bits));
    if (field->type == PROTOBUF_C_TYPE_SINT32 || field->type == PROTOBUF_C_TYPE_SINT64)
        bits = bits << 1 ^ (0 - (bits >> 63));
    if ((field->flags & PROTOBUF_C_FIELD_FLAG_PACKED) && !reader->run_field) {
        GRAFT_NEED(graft_encoder_open(&reader->encoder, field->id, &reader->run));
        reader->run_field = field;
    }
    char *at = graft_encoder_room(&reader->encoder, GRAFT_MAX_HEADER_SIZE);
    GRAFT_NEED(at);
    uint32_t wire_type = graft_schema_wire_type(field);
    if (!reader->run_field)
        at = graft_put_varint(at, GRAFT_TAG(field->id, wire_type));
    if (wire_type == GRAFT_WIRE_VARINT)
        at = graft_put_varint(at, bits);
    else
        for (size_t i = 0; i < graft_fixed_size(wire_type); i++)
            *at++ = (char)(bits >> 8 * i);
    graft_encoder_advance(&reader->encoder, at);
    return GRAFT_OK;
}

GRAFT_INLINE void end_run(text_reader *reader) {
    if (reader->run_field)
        graft_encoder_close(&reader->encoder, reader->run);
    reader->run_field = NULL;
}

static graft_status read_string(text_reader *reader, const ProtobufCFieldDescriptor *field) {
    graft_error *err = reader->err;
    if (!graft_lex_sees_string(&reader->lexer))
        return fail_value(reader, reader->lexer.at, "a quoted string", field);
    uint32_t opened;
    GRAFT_NEED(graft_encoder_open(&reader->encoder, field->id, &opened));
    do
        GRAFT_TRY(graft_lex_string(&reader->lexer, &reader->encoder, err));
    while (graft_lex_sees_string(&reader->lexer));
    graft_encoder_close(&reader->encoder, opened);
    return GRAFT_OK;
}

static graft_status read_fields(text_reader *reader, const ProtobufCMessageDescriptor *type,
                                const char *opener);

static graft_status read_message(text_reader *reader, const ProtobufCFieldDescriptor *field,
                                 const ProtobufCMessageDescriptor *type) {
    graft_error *err = reader->err;
    const char *opener = reader->lexer.at;
    if (!graft_lex_symbol(&reader->lexer, '{') && !graft_lex_symbol(&reader->lexer, '<'))
        return fail_value(reader, opener, "\"{\"", field);
    if (++reader->depth > GRAFT_MAX_MESSAGE_DEPTH) {
        graft_lex_fail_at(&reader->lexer, opener, GRAFT_ERR_LIMIT, err);
        graft_error_append(err, "messages are nested more than %d deep", GRAFT_MAX_MESSAGE_DEPTH);
        return GRAFT_ERR_LIMIT;
    }
    uint32_t opened;
    if (reader->message_count++ % GRAFT_STEPS_UNASKED == 0)
        GRAFT_TRY(graft_check_progress(&reader->options.cancel, "bytes of text read",
                                       (size_t)(opener - reader->lexer.start),
                                       (size_t)(reader->lexer.end - reader->lexer.start), err));
    GRAFT_NEED(graft_encoder_open(&reader->encoder, field->id, &opened));
    GRAFT_TRY(read_fields(reader, type, opener));
    graft_encoder_close(&reader->encoder, opened);
    reader->depth--;
    size_t size = reader->encoder.buffer.bytes.count;
    return size > GRAFT_MAX_MESSAGE_SIZE ? graft_check_message_size(size, err) : GRAFT_OK;
}

GRAFT_INLINE graft_status read_value(text_reader *reader, const ProtobufCFieldDescriptor *field) {
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return read_message(reader, field, field->descriptor);
    return graft_schema_wire_type(field) == GRAFT_WIRE_BYTES ? read_string(reader, field)
                                                             : read_number(reader, field);
}

static graft_status read_list(text_reader *reader, const ProtobufCFieldDescriptor *field) {
    graft_text_lexer *lexer = &reader->lexer;
    if (graft_lex_symbol(lexer, ']'))
        return GRAFT_OK;
    do
        GRAFT_TRY(read_value(reader, field));
    while (graft_lex_symbol(lexer, ','));
    return graft_lex_symbol(lexer, ']') ? GRAFT_OK : fail_value(reader, lexer->at, "\",\" or \"]\"", field);
}

GRAFT_INLINE graft_status claim_field(text_reader *reader, const ProtobufCMessageDescriptor *type,
                                      const ProtobufCFieldDescriptor *field, const char *place,
                                      graft_seen_fields *seen) {
    const ProtobufCFieldDescriptor *earlier = graft_see_field(seen, type, field);
    if (!earlier)
        return GRAFT_OK;
    graft_lex_fail_at(&reader->lexer, place, GRAFT_ERR_INVALID, reader->err);
    if (earlier == field)
        graft_error_append(reader->err, "found \"%s\" again, expected it at most once", field->name);
    else
        graft_error_append(reader->err, "found \"%s\" after \"%s\", expected only one of them", field->name,
                           earlier->name);
    graft_error_append(reader->err, " in each %s", type->short_name);
    return GRAFT_ERR_INVALID;
}

/* Copies the URL between an Any's brackets, without any space, to the encoder. */
static graft_status read_type_url(text_reader *reader, graft_string *type_name) {
    graft_error *err = reader->err;
    graft_text_lexer *lexer = &reader->lexer;
    graft_buffer *buffer = &reader->encoder.buffer;
    size_t name_offset = 0;
    for (;;) {
        graft_string part = graft_lex_name(lexer);
        if (!part.size)
            return graft_lex_unexpected(lexer, part.data, "a type URL such as type.googleapis.com/NAME", err);
        GRAFT_NEED(graft_buffer_append(buffer, part));
        const char *separator = lexer->at;
        if (name_offset && graft_lex_symbol(lexer, ']'))
            break;
        if (!graft_lex_symbol(lexer, '.') && !graft_lex_symbol(lexer, '/'))
            return graft_lex_unexpected(lexer, separator, name_offset ? "\"]\"" : "\"/\" and a type name",
                                        err);
        GRAFT_NEED(graft_buffer_append(buffer, (graft_string){separator, 1}));
        if (*separator == '/')
            name_offset = buffer->bytes.count;
    }
    *type_name = graft_string_from(graft_buffer_string(buffer), name_offset);
    return GRAFT_OK;
}

static graft_status fail_any_type(text_reader *reader, const char *place, graft_string name) {
    graft_lex_fail_at(&reader->lexer, place, GRAFT_ERR_UNSUPPORTED, reader->err);
    graft_error_append(
        reader->err,
        "found an Any of the unknown type \"%.*s\", expected a known type, or its type_url and "
        "value as strings",
        GRAFT_FMT(name));
    graft_nearest nearest = graft_nearest_to(name);
    for (size_t i = 0; i < reader->options.any_type_count; i++)
        graft_nearest_offer(&nearest, graft_str(reader->options.any_types[i].name));
    graft_error_suggest(reader->err, &nearest);
    return GRAFT_ERR_UNSUPPORTED;
}

static bool is_any(const ProtobufCMessageDescriptor *type) {
    return strcmp(type->short_name, "Any") == 0 && type->n_fields == 2;
}

/* `[URL] { ... }` stands for both fields of an Any. */
static graft_status read_any(text_reader *reader, const ProtobufCMessageDescriptor *any,
                             graft_seen_fields *seen) {
    graft_error *err = reader->err;
    const ProtobufCFieldDescriptor *url = &any->fields[0], *value = &any->fields[1];
    const char *place = reader->lexer.at;
    GRAFT_TRY(claim_field(reader, any, url, place, seen));
    GRAFT_TRY(claim_field(reader, any, value, place, seen));
    graft_lex_symbol(&reader->lexer, '[');
    uint32_t opened;
    graft_string name = {0};
    GRAFT_NEED(graft_encoder_open(&reader->encoder, url->id, &opened));
    GRAFT_TRY(read_type_url(reader, &name));
    graft_encoder_close(&reader->encoder, opened);
    graft_lex_symbol(&reader->lexer, ':');
    for (size_t i = 0; i < reader->options.any_type_count; i++)
        if (is_named(name, reader->options.any_types[i].name))
            return read_message(reader, value, reader->options.any_types[i].type);
    return fail_any_type(reader, place, name);
}

static char closer_of(const char *opener) {
    return *opener == '{' ? '}' : '>';
}

static graft_status fail_field(text_reader *reader, const ProtobufCMessageDescriptor *type, graft_string name,
                               const char *opener) {
    graft_lex_unexpected(&reader->lexer, name.data, "a field of ", reader->err);
    graft_error_append(reader->err, "%s", type->short_name);
    if (!name.size && opener) {
        graft_text_position position = graft_lex_position(&reader->lexer, opener);
        graft_error_append(reader->err, " or the \"%c\" that closes the \"%c\" at %zu:%zu", closer_of(opener),
                           *opener, position.line, position.column);
    }
    graft_nearest nearest = graft_nearest_to(name);
    for (unsigned i = 0; name.size && i < type->n_fields; i++)
        graft_nearest_offer(&nearest, graft_str(type->fields[i].name));
    graft_error_suggest(reader->err, &nearest);
    return GRAFT_ERR_INVALID;
}

/* What a reserved field holds has no schema: it is read as a message in which every name is reserved. */
static const ProtobufCMessageDescriptor ignored_type = {.short_name = "a reserved field"};

static graft_status read_ignored_value(text_reader *reader, const ProtobufCFieldDescriptor *field,
                                       bool has_colon) {
    graft_text_lexer *lexer = &reader->lexer;
    if (!has_colon || graft_lex_sees(lexer, '{') || graft_lex_sees(lexer, '<'))
        return read_message(reader, field, &ignored_type);
    if (graft_lex_sees_string(lexer))
        return read_string(reader, field);
    const char *place = lexer->at;
    uint64_t integer;
    double real;
    graft_lex_symbol(lexer, '-');
    return graft_lex_name(lexer).size || graft_lex_integer(lexer, &integer) || graft_lex_real(lexer, &real)
               ? GRAFT_OK
               : graft_lex_unexpected(lexer, place, "a value", reader->err);
}

/* Reads what follows a reserved name, and takes back the bytes that this made. */
static graft_status ignore_field(text_reader *reader) {
    static const ProtobufCFieldDescriptor field = {.name = "a reserved field", .id = 1};
    graft_text_lexer *lexer = &reader->lexer;
    end_run(reader);
    const graft_encoder before = reader->encoder;
    bool has_colon = graft_lex_symbol(lexer, ':'), is_list = graft_lex_symbol(lexer, '[');
    if (is_list && graft_lex_symbol(lexer, ']'))
        return GRAFT_OK;
    do
        GRAFT_TRY(read_ignored_value(reader, &field, has_colon));
    while (is_list && graft_lex_symbol(lexer, ','));
    reader->encoder.buffer.bytes.count = before.buffer.bytes.count;
    reader->encoder.lengths.count = before.lengths.count;
    reader->encoder.growth = before.growth;
    return !is_list || graft_lex_symbol(lexer, ']')
               ? GRAFT_OK
               : graft_lex_unexpected(lexer, lexer->at, "\",\" or \"]\"", reader->err);
}

GRAFT_INLINE graft_status read_field(text_reader *reader, const ProtobufCMessageDescriptor *type,
                                     const char *opener, graft_seen_fields *seen) {
    graft_text_lexer *lexer = &reader->lexer;
    if (graft_lex_sees(lexer, '[') && is_any(type))
        return read_any(reader, type, seen);
    graft_string name = graft_lex_name(lexer);
    unsigned index = 0;
    while (index < type->n_fields && !is_named(name, type->fields[index].name))
        index++;
    if (index == type->n_fields)
        return name.size && (type == &ignored_type || graft_schema_reserves(type, name))
                   ? ignore_field(reader)
                   : fail_field(reader, type, name, opener);
    const ProtobufCFieldDescriptor *field = &type->fields[index];
    if (field != reader->run_field)
        end_run(reader);
    if (!graft_lex_symbol(lexer, ':') && field->type != PROTOBUF_C_TYPE_MESSAGE)
        return fail_value(reader, lexer->at, "\":\" and a value", field);
    if (!graft_schema_is_repeated(field))
        GRAFT_TRY(claim_field(reader, type, field, name.data, seen));
    else if (graft_lex_symbol(lexer, '['))
        return read_list(reader, field);
    return read_value(reader, field);
}

/* Reads past the bracket that matches `opener` or, if that is NULL, to the end of the text. */
static graft_status read_fields(text_reader *reader, const ProtobufCMessageDescriptor *type,
                                const char *opener) {
    graft_text_lexer *lexer = &reader->lexer;
    graft_seen_fields seen = {0};
    while (opener ? !graft_lex_symbol(lexer, closer_of(opener)) : lexer->at != lexer->end) {
        GRAFT_TRY(read_field(reader, type, opener, &seen));
        if (!graft_lex_symbol(lexer, ','))
            graft_lex_symbol(lexer, ';');
    }
    end_run(reader);
    return GRAFT_OK;
}

graft_status graft_text_to_binary_with(const ProtobufCMessageDescriptor *type, graft_string text,
                                       graft_text_options options, graft_arena *arena, graft_string *binary,
                                       graft_error *err) {
    text_reader reader = {
        .lexer = graft_text_lexer_over(text), .encoder.buffer.arena = arena, .options = options, .err = err};
    GRAFT_TRY(read_fields(&reader, type, NULL));
    return graft_encoder_finish(&reader.encoder, binary, err);
}

graft_status graft_text_to_binary(const ProtobufCMessageDescriptor *type, graft_string text,
                                  graft_arena *arena, graft_string *binary, graft_error *err) {
    return graft_text_to_binary_with(type, text, (graft_text_options){0}, arena, binary, err);
}
