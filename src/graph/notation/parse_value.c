/* Attribute values in the notation. */
#include "base/output.h"
#include "graph/notation/lexer.h"

typedef union item {
    int64_t integer;
    float real;
    graft_string string;
    graft_type type;
    graft_shape shape;
    graft_tensor tensor;
} item;

/* "(2, ?, 3)", or "(*)" for an unknown rank. */
static graft_status parse_shape(graft_lexer *lexer, graft_shape *shape) {
    graft_error *err = lexer->err;
    GRAFT_VEC(int64_t) dims = {0};
    bool unknown, more;
    GRAFT_TRY(graft_lexer_expect(lexer, "("));
    GRAFT_TRY(graft_lexer_accept(lexer, "*", &unknown));
    if (unknown) {
        *shape = (graft_shape){.rank = -1};
        return graft_lexer_expect(lexer, ")");
    }
    for (;;) {
        GRAFT_TRY(graft_lexer_list(lexer, ")", dims.count, &more));
        if (!more)
            break;
        int64_t dim = -1;
        GRAFT_TRY(graft_lexer_accept(lexer, "?", &unknown));
        if (!unknown)
            GRAFT_TRY(graft_lexer_int(lexer, "a size or \"?\"", -1, INT64_MAX, &dim));
        GRAFT_NEED(GRAFT_PUSH(lexer->arena, &dims, dim));
    }
    *shape = (graft_shape){dims.count, dims.items};
    return GRAFT_OK;
}

static graft_status parse_element(graft_lexer *lexer, graft_type type, graft_buffer *data) {
    graft_error *err = lexer->err;
    unsigned bits = graft_type_bits(type);
    union {
        float single;
        double real;
        int64_t integer;
    } element;
    if (type == GRAFT_TYPE_FLOAT32 || type == GRAFT_TYPE_FLOAT64) {
        if (lexer->token.kind != GRAFT_TOKEN_WORD ||
            !graft_parse_real(lexer->token.text, bits == 32, &element.real))
            return graft_lexer_expected(lexer, "a number");
        if (bits == 32)
            element.single = (float)element.real;
        GRAFT_TRY(graft_lexer_advance(lexer));
    } else if (graft_is_integer_type(type)) {
        bool is_signed = type <= GRAFT_TYPE_INT64;
        int64_t most = type == GRAFT_TYPE_BOOL ? 1 : (int64_t)(UINT64_MAX >> (64 - bits + is_signed));
        GRAFT_TRY(graft_lexer_int(lexer, "an integer that fits the type", is_signed ? -most - 1 : 0, most,
                                  &element.integer));
    } else {
        return graft_lexer_expected(lexer, "the elements of this type as one string of bytes");
    }
    GRAFT_NEED(graft_buffer_append(data, (graft_string){(const char *)&element, bits / 8}));
    return GRAFT_OK;
}

static graft_status parse_elements(graft_lexer *lexer, graft_tensor *tensor) {
    graft_error *err = lexer->err;
    graft_buffer data = {lexer->arena};
    GRAFT_VEC(graft_string) strings = {0};
    GRAFT_TRY(graft_lexer_expect(lexer, "["));
    for (size_t index = 0;; index++) {
        bool more;
        GRAFT_TRY(graft_lexer_list(lexer, "]", index, &more));
        if (!more)
            break;
        if ((int64_t)index == graft_shape_elements(tensor->shape))
            return graft_lexer_expected(lexer, "no more elements than the shape has");
        if (tensor->type == GRAFT_TYPE_STRING) {
            GRAFT_NEED(GRAFT_PUSH(lexer->arena, &strings, lexer->token.text));
            GRAFT_TRY(graft_lexer_name(lexer, "a string", &strings.items[index]));
        } else {
            GRAFT_TRY(parse_element(lexer, tensor->type, &data));
        }
    }
    tensor->data = graft_buffer_string(&data);
    tensor->strings = strings.items;
    tensor->string_count = strings.count;
    return GRAFT_OK;
}

/* After the type: "(2) [1, 2]", "(2) "bytes"" or "(2) at("file", offset, length)". */
static graft_status parse_tensor(graft_lexer *lexer, graft_type type, graft_tensor *tensor) {
    *tensor = (graft_tensor){type};
    GRAFT_TRY(parse_shape(lexer, &tensor->shape));
    if (lexer->token.kind == GRAFT_TOKEN_STRING)
        return graft_lexer_name(lexer, "bytes", &tensor->data);
    if (!graft_lexer_at(lexer, "at"))
        return parse_elements(lexer, tensor);
    GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(graft_lexer_expect(lexer, "("));
    GRAFT_TRY(graft_lexer_name(lexer, "a file name", &tensor->location));
    GRAFT_TRY(graft_lexer_expect(lexer, ","));
    GRAFT_TRY(graft_lexer_int(lexer, "an offset", 0, INT64_MAX, (int64_t *)&tensor->offset));
    GRAFT_TRY(graft_lexer_expect(lexer, ","));
    GRAFT_TRY(graft_lexer_int(lexer, "a length", 0, INT64_MAX, (int64_t *)&tensor->length));
    return graft_lexer_expect(lexer, ")");
}

static graft_status parse_word(graft_lexer *lexer, graft_attr_kind *kind, item *value) {
    graft_string word = lexer->token.text;
    double real;
    if (graft_lexer_at(lexer, "true") || graft_lexer_at(lexer, "false")) {
        *kind = GRAFT_ATTR_BOOL;
        value->integer = word.data[0] == 't';
    } else if (graft_parse_int(word, &value->integer)) {
        *kind = GRAFT_ATTR_INT;
    } else if (graft_parse_real(word, true, &real)) {
        *kind = GRAFT_ATTR_FLOAT;
        value->real = (float)real;
    } else {
        GRAFT_TRY(graft_lexer_type(lexer, &value->type));
        *kind = graft_lexer_at(lexer, "(") ? GRAFT_ATTR_TENSOR : GRAFT_ATTR_TYPE;
        return *kind == GRAFT_ATTR_TENSOR ? parse_tensor(lexer, value->type, &value->tensor) : GRAFT_OK;
    }
    return graft_lexer_advance(lexer);
}

static graft_status parse_item(graft_lexer *lexer, graft_attr_kind *kind, item *value) {
    if (graft_lexer_at(lexer, "(")) {
        *kind = GRAFT_ATTR_SHAPE;
        return parse_shape(lexer, &value->shape);
    }
    if (lexer->token.kind == GRAFT_TOKEN_WORD)
        return parse_word(lexer, kind, value);
    *kind = graft_lexer_at(lexer, "@")   ? GRAFT_ATTR_FUNCTION
            : graft_lexer_at(lexer, "$") ? GRAFT_ATTR_REFERENCE
                                         : GRAFT_ATTR_STRING;
    if (*kind != GRAFT_ATTR_STRING)
        GRAFT_TRY(graft_lexer_advance(lexer));
    return graft_lexer_name(lexer, "a value", &value->string);
}

static graft_status append_item(graft_lexer *lexer, graft_attr *attr, graft_buffer *items) {
    graft_error *err = lexer->err;
    const char *start = lexer->token.start;
    graft_attr_kind kind;
    item value;
    GRAFT_TRY(parse_item(lexer, &kind, &value));
    if (attr->count++ && kind != attr->kind) {
        graft_fail(err, GRAFT_ERR_INVALID, "the items of a list must be of one kind; write 1.0 for a float");
        return graft_lexer_blame(lexer, start, GRAFT_ERR_INVALID);
    }
    attr->kind = kind;
    GRAFT_NEED(graft_buffer_append(items, (graft_string){(const char *)&value, graft_attr_item_size(kind)}));
    attr->as.items = items->bytes.items;
    return GRAFT_OK;
}

graft_status graft_lexer_value(graft_lexer *lexer, graft_attr *attr) {
    graft_buffer items = {lexer->arena};
    bool more;
    *attr = (graft_attr){attr->name};
    if (graft_lexer_at(lexer, "opaque")) {
        attr->kind = GRAFT_ATTR_OPAQUE;
        attr->count = 1;
        GRAFT_TRY(graft_lexer_advance(lexer));
        return graft_lexer_name(lexer, "a string of bytes", &attr->encoded);
    }
    GRAFT_TRY(graft_lexer_accept(lexer, "[", &attr->is_list));
    if (!attr->is_list)
        return append_item(lexer, attr, &items);
    for (;;) {
        GRAFT_TRY(graft_lexer_list(lexer, "]", attr->count, &more));
        if (!more)
            return GRAFT_OK;
        GRAFT_TRY(append_item(lexer, attr, &items));
    }
}

graft_status graft_lexer_attrs(graft_lexer *lexer, const graft_attr **items, size_t *count) {
    graft_error *err = lexer->err;
    GRAFT_VEC(graft_attr) attrs = {0};
    bool more;
    GRAFT_TRY(graft_lexer_accept(lexer, "{", &more));
    while (more) {
        GRAFT_TRY(graft_lexer_list(lexer, "}", attrs.count, &more));
        if (!more)
            break;
        graft_attr attr;
        GRAFT_TRY(graft_lexer_name(lexer, "an attribute's name", &attr.name));
        GRAFT_TRY(graft_lexer_expect(lexer, "="));
        GRAFT_TRY(graft_lexer_value(lexer, &attr));
        GRAFT_NEED(GRAFT_PUSH(lexer->arena, &attrs, attr));
    }
    *items = attrs.items;
    *count = attrs.count;
    return GRAFT_OK;
}
