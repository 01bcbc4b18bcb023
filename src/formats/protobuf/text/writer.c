/* Wire bytes to text, laid out as protobuf does: one value a line, indented by two spaces. */
#include "base/error.h"
#include "base/text.h"
#include "formats/protobuf/schema.h"
#include "formats/protobuf/text/text.h"

#include <inttypes.h>
#include <math.h>

static graft_status fail_unnamed(const ProtobufCMessageDescriptor *type, uint32_t number, graft_error *err) {
    return graft_fail(
        err, GRAFT_ERR_UNSUPPORTED,
        "field %" PRIu32 " of %s %s, so it cannot be written as text; the binary format keeps it", number,
        type->short_name,
        protobuf_c_message_descriptor_get_field(type, number) ? "has the wrong wire type"
                                                              : "is unknown to this version of graft");
}

/* On failure *place is the tag of a field that has no name. */
static graft_status check_names(const ProtobufCMessageDescriptor *type, graft_string bytes,
                                const char **place, graft_error *err) {
    graft_cursor cursor = graft_cursor_over(bytes);
    for (graft_field field; graft_next_field_inline(&cursor, &field);) {
        const ProtobufCFieldDescriptor *known = graft_schema_field(type, field.tag);
        *place = field.start;
        if (!known)
            return fail_unnamed(type, field.tag >> 3, err);
        if (known->type == PROTOBUF_C_TYPE_MESSAGE)
            GRAFT_TRY(check_names(known->descriptor, field.bytes, place, err));
    }
    return GRAFT_OK;
}

static void write_indent(graft_output *out, unsigned depth) {
    graft_string spaces = GRAFT_S("                                ");
    for (size_t left = 2 * (size_t)depth; left; left -= spaces.size) {
        spaces.size = GRAFT_MIN(spaces.size, left);
        graft_output_bytes(out, spaces);
    }
}

static void write_name(graft_output *out, const ProtobufCFieldDescriptor *field, unsigned depth) {
    write_indent(out, depth);
    graft_output_text(out, field->name);
    graft_output_bytes(out, field->type == PROTOBUF_C_TYPE_MESSAGE ? GRAFT_S(" {\n") : GRAFT_S(": "));
}

/* Bytes past ASCII are escaped one by one, which reads back the same in string and bytes fields. */
static char *put_escaped(char *at, unsigned char byte) {
    static const char letters[256] = {
        ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\''] = '\'', ['\\'] = '\\'};
    if (letters[byte]) {
        *at++ = '\\';
        *at++ = letters[byte];
    } else if (byte < ' ' || byte > '~') {
        *at++ = '\\';
        for (int shift = 6; shift >= 0; shift -= 3)
            *at++ = (char)('0' + (byte >> shift & 7));
    } else {
        *at++ = (char)byte;
    }
    return at;
}

static void write_string(graft_output *out, graft_string bytes) {
    enum { LONGEST_ESCAPE = 4 };
    graft_output_bytes(out, GRAFT_S("\""));
    for (size_t i = 0; i < bytes.size && !out->failed;) {
        char *at = graft_output_room(out);
        for (size_t stop = GRAFT_MIN(bytes.size, i + GRAFT_OUTPUT_ROOM / LONGEST_ESCAPE); i < stop; i++)
            at = put_escaped(at, (unsigned char)bytes.data[i]);
        out->next = at;
    }
    graft_output_bytes(out, GRAFT_S("\"\n"));
}

static void write_real(graft_output *out, double value, bool single) {
    char buffer[GRAFT_NUMBER_SIZE];
    if (!isfinite(value)) {
        graft_output_text(out, signbit(value) ? "-" : "");
        graft_output_text(out, isnan(value) ? "nan" : "inf");
        return;
    }
    graft_string text = graft_format_real(buffer, value, single);
    /* Readers take a float as a double first, and so would round 7.038531e-26 to the wrong neighbour. */
    double read_back;
    if (single && !(graft_parse_real(text, false, &read_back) && (float)read_back == value))
        text = graft_format_real(buffer, value, false);
    graft_output_bytes(out, text);
}

static int64_t from_zigzag(uint64_t bits) {
    return (int64_t)(bits >> 1 ^ (0 - (bits & 1)));
}

static void write_enum(graft_output *out, const ProtobufCEnumDescriptor *type, int32_t number) {
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(type, number);
    if (value)
        graft_output_text(out, value->name);
    else
        graft_output_int(out, number);
}

/* `bits` is the value of a varint, or the bits of a fixed-size field. */
static void write_number(graft_output *out, const ProtobufCFieldDescriptor *field, uint64_t bits,
                         unsigned depth) {
    union {
        uint32_t bits;
        float real;
    } low = {(uint32_t)bits};
    union {
        uint64_t bits;
        double real;
    } whole = {bits};
    write_name(out, field, depth);
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SFIXED32: graft_output_int(out, (int32_t)low.bits); break;
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32: graft_output_int(out, low.bits); break;
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64: out->next = graft_put_decimal(graft_output_room(out), bits); break;
    case PROTOBUF_C_TYPE_SINT32: graft_output_int(out, from_zigzag(low.bits)); break;
    case PROTOBUF_C_TYPE_SINT64: graft_output_int(out, from_zigzag(bits)); break;
    case PROTOBUF_C_TYPE_FLOAT: write_real(out, low.real, true); break;
    case PROTOBUF_C_TYPE_DOUBLE: write_real(out, whole.real, false); break;
    case PROTOBUF_C_TYPE_BOOL: graft_output_text(out, bits ? "true" : "false"); break;
    case PROTOBUF_C_TYPE_ENUM: write_enum(out, field->descriptor, (int32_t)low.bits); break;
    default: graft_output_int(out, (int64_t)bits); break;
    }
    graft_output_bytes(out, GRAFT_S("\n"));
}

/* A packed run, or the payload of one fixed-size field, which looks the same. */
static void write_numbers(graft_output *out, const ProtobufCFieldDescriptor *field, graft_string values,
                          unsigned depth) {
    uint32_t wire_type = graft_schema_wire_type(field);
    for (graft_cursor cursor = graft_cursor_over(values); cursor.at != cursor.end && !out->failed;) {
        uint64_t bits = 0;
        if (wire_type == GRAFT_WIRE_VARINT)
            graft_read_varint(&cursor, &bits);
        else
            for (size_t i = 0; i < graft_fixed_size(wire_type); i++)
                bits |= (uint64_t)(unsigned char)*cursor.at++ << 8 * i;
        write_number(out, field, bits, depth);
    }
}

static void write_fields(graft_output *out, const ProtobufCMessageDescriptor *type, graft_string bytes,
                         unsigned depth) {
    graft_cursor cursor = graft_cursor_over(bytes);
    for (graft_field field; !out->failed && graft_next_field_inline(&cursor, &field);) {
        const ProtobufCFieldDescriptor *known = graft_schema_field(type, field.tag);
        if (known->type == PROTOBUF_C_TYPE_MESSAGE) {
            write_name(out, known, depth);
            write_fields(out, known->descriptor, field.bytes, depth + 1);
            write_indent(out, depth);
            graft_output_bytes(out, GRAFT_S("}\n"));
        } else if (graft_schema_wire_type(known) == GRAFT_WIRE_BYTES) {
            write_name(out, known, depth);
            write_string(out, field.bytes);
        } else if ((field.tag & 7) == GRAFT_WIRE_VARINT) {
            write_number(out, known, field.number, depth);
        } else {
            write_numbers(out, known, field.bytes, depth);
        }
    }
}

static graft_status write_text(const ProtobufCMessageDescriptor *type, graft_string binary,
                               graft_arena *scratch, graft_sink sink, graft_error *err) {
    enum { BUFFER_SIZE = (1 << 16) + GRAFT_OUTPUT_ROOM };
    bool irregular = false;
    GRAFT_TRY(graft_message_check(type, binary, 0, &irregular, err));
    if (irregular)
        GRAFT_TRY(graft_message_normalise(type, binary, scratch, &binary, err));
    const char *place = NULL;
    graft_status status = check_names(type, binary, &place, err);
    if (status != GRAFT_OK) {
        graft_error_prepend_path(err, type, binary, place);
        return status;
    }
    char *buffer;
    GRAFT_NEED(GRAFT_ALLOC(scratch, buffer, BUFFER_SIZE));
    graft_output out = graft_output_to(sink, buffer, BUFFER_SIZE);
    write_fields(&out, type, binary, 0);
    return graft_output_finish(&out, err);
}

graft_status graft_binary_to_text(const ProtobufCMessageDescriptor *type, graft_string binary,
                                  const graft_allocator *allocator, graft_sink sink, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, allocator);
    graft_status status = write_text(type, binary, &scratch, sink, err);
    graft_arena_release(&scratch);
    return status;
}
