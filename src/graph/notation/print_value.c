/* Names and attribute values in the notation. */
#include "graph/notation/lexer.h"
#include "graph/notation/print.h"

void graft_print_string(graft_output *out, graft_string text) {
    graft_output_text(out, "\"");
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        char *at = graft_output_room(out);
        if (c < ' ' || c > '~') {
            *at++ = '\\';
            *at++ = 'x';
            *at++ = "0123456789abcdef"[c >> 4];
            *at++ = "0123456789abcdef"[c & 15];
        } else {
            if (c == '"' || c == '\\')
                *at++ = '\\';
            *at++ = (char)c;
        }
        out->next = at;
    }
    graft_output_text(out, "\"");
}

void graft_print_name(graft_output *out, graft_string name) {
    if (graft_is_word(name) && !graft_string_is(name, "_"))
        graft_output_bytes(out, name);
    else
        graft_print_string(out, name);
}

void graft_print_type(graft_output *out, graft_type type) {
    graft_output_text(out, graft_type_name(type));
    graft_output_text(out, type & GRAFT_TYPE_REF ? "&" : "");
}

static void print_shape(graft_output *out, graft_shape shape) {
    graft_output_text(out, shape.rank < 0 ? "(*" : "(");
    for (int64_t i = 0; i < shape.rank; i++) {
        graft_output_text(out, i ? ", " : "");
        if (shape.dims[i] < 0)
            graft_output_text(out, "?");
        else
            graft_output_int(out, shape.dims[i]);
    }
    graft_output_text(out, ")");
}

static void print_real(graft_output *out, double value, bool single, bool needs_point) {
    char buffer[GRAFT_NUMBER_SIZE];
    int64_t whole;
    graft_string text = graft_format_real(buffer, value, single);
    graft_output_bytes(out, text);
    graft_output_text(out, needs_point && graft_parse_int(text, &whole) ? ".0" : "");
}

static void print_element(graft_output *out, graft_type type, const char *bytes) {
    union {
        float single;
        double real;
        uint64_t integer;
    } element = {.integer = 0};
    unsigned bits = graft_type_bits(type);
    memcpy(&element, bytes, bits / 8);
    if (type == GRAFT_TYPE_FLOAT32 || type == GRAFT_TYPE_FLOAT64) {
        print_real(out, bits == 32 ? element.single : element.real, bits == 32, false);
    } else {
        uint64_t sign = type <= GRAFT_TYPE_INT64 ? (uint64_t)1 << (bits - 1) : 0;
        graft_output_int(out, (int64_t)((element.integer ^ sign) - sign));
    }
}

static void print_tensor(graft_output *out, const graft_tensor *tensor, bool brief) {
    enum { LONGEST_BRIEF = 64 };
    graft_type type = tensor->type;
    size_t size = graft_type_bits(type) / 8;
    bool numbers =
        (graft_is_integer_type(type) || type == GRAFT_TYPE_FLOAT32 || type == GRAFT_TYPE_FLOAT64) &&
        tensor->data.size % size == 0;
    graft_print_type(out, type);
    print_shape(out, tensor->shape);
    if (tensor->location.size) {
        graft_output_text(out, " at(");
        graft_print_string(out, tensor->location);
        graft_output_text(out, ", ");
        graft_output_int(out, (int64_t)tensor->offset);
        graft_output_text(out, ", ");
        graft_output_int(out, (int64_t)tensor->length);
        graft_output_text(out, ")");
    } else if (brief && tensor->data.size + tensor->string_count > LONGEST_BRIEF) {
        graft_output_text(out, "[...]");
    } else if (numbers || !tensor->data.size) {
        graft_output_text(out, "[");
        for (size_t i = 0; i < (numbers ? tensor->data.size / size : tensor->string_count); i++) {
            graft_output_text(out, i ? ", " : "");
            if (numbers)
                print_element(out, type, tensor->data.data + i * size);
            else
                graft_print_string(out, tensor->strings[i]);
        }
        graft_output_text(out, "]");
    } else {
        graft_print_string(out, tensor->data);
    }
}

static void print_item(graft_output *out, const graft_attr *attr, size_t i, bool brief) {
    switch (attr->kind) {
    case GRAFT_ATTR_INT: graft_output_int(out, attr->as.ints[i]); break;
    case GRAFT_ATTR_BOOL: graft_output_text(out, attr->as.ints[i] ? "true" : "false"); break;
    case GRAFT_ATTR_FLOAT: print_real(out, attr->as.floats[i], true, true); break;
    case GRAFT_ATTR_STRING: graft_print_string(out, attr->as.strings[i]); break;
    case GRAFT_ATTR_TYPE: graft_print_type(out, attr->as.types[i]); break;
    case GRAFT_ATTR_SHAPE: print_shape(out, attr->as.shapes[i]); break;
    case GRAFT_ATTR_TENSOR: print_tensor(out, &attr->as.tensors[i], brief); break;
    default:
        graft_output_text(out, attr->kind == GRAFT_ATTR_FUNCTION ? "@" : "$");
        graft_print_name(out, attr->as.strings[i]);
    }
}

void graft_print_value(graft_output *out, const graft_attr *attr, bool brief) {
    if (attr->kind == GRAFT_ATTR_OPAQUE) {
        graft_output_text(out, "opaque ");
        graft_print_string(out, brief ? GRAFT_S("...") : attr->encoded);
        return;
    }
    graft_output_text(out, attr->is_list ? "[" : "");
    for (size_t i = 0; i < attr->count; i++) {
        graft_output_text(out, i ? ", " : "");
        print_item(out, attr, i, brief);
    }
    graft_output_text(out, attr->is_list ? "]" : "");
}

graft_string graft_value_text(const graft_attr *attr, graft_arena *storage) {
    char room[GRAFT_OUTPUT_ROOM];
    graft_buffer text = {storage};
    graft_output out = graft_output_to(graft_buffer_sink(&text), room, sizeof room);
    graft_print_value(&out, attr, true);
    graft_output_flush(&out);
    return out.failed ? (graft_string){0} : text.bytes.count ? graft_buffer_string(&text) : GRAFT_S("");
}
