/* Ops: their names, their versions, and what the generated table says of them. */
#include "formats/onnx/onnx.h"

/* Entries are found by their offsets: pointers would each need a relocation when the program loads. */
static const struct schemas {
#define OP(id, traits, bytes) char op_##id[sizeof(bytes)];
#include "formats/onnx/ops/op_table.inc"
#undef OP
} schemas = {
#define OP(id, traits, bytes) bytes,
#include "formats/onnx/ops/op_table.inc"
#undef OP
};

static const struct declarations {
#define ATTR(id, bytes) char attr_##id[sizeof(bytes)];
#include "formats/onnx/ops/attr_table.inc"
#undef ATTR
} declarations = {
#define ATTR(id, bytes) bytes,
#include "formats/onnx/ops/attr_table.inc"
#undef ATTR
};

_Static_assert(sizeof schemas <= UINT16_MAX, "the offsets need more bits");

static const struct schema_place {
    uint16_t offset, size;
    uint32_t traits;
} places[] = {
#define OP(id, traits, bytes) {offsetof(struct schemas, op_##id), sizeof schemas.op_##id - 1, traits},
#include "formats/onnx/ops/op_table.inc"
#undef OP
};

/* Each op's oldest entry. */
static const uint16_t oldest[] = {
#include "formats/onnx/ops/op_index.inc"
};

static graft_string schema_at(size_t index) {
    return (graft_string){(const char *)&schemas + places[index].offset, places[index].size};
}

static graft_string name_at(size_t index) {
    return index < GRAFT_COUNT(places) ? graft_first_field(schema_at(index)).bytes : (graft_string){0};
}

/* The op's oldest entry, or the count of entries if it has none. */
static size_t first_entry(graft_string name) {
    size_t low = 0;
    for (size_t high = GRAFT_COUNT(places); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (graft_string_compare(name_at(middle), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return graft_string_equal(name_at(low), name) ? low : GRAFT_COUNT(places);
}

graft_string graft_onnx_known_op(void *state, size_t index) {
    (void)state;
    return index < GRAFT_COUNT(oldest) ? name_at(oldest[index]) : (graft_string){0};
}

graft_string graft_onnx_plain_domain(graft_string domain) {
    return graft_string_equal(domain, GRAFT_S("ai.onnx")) ? GRAFT_S("") : domain;
}

static int64_t version_in_function(graft_string function, graft_string domain) {
    int64_t version = 0;
    GRAFT_EACH_BYTES (opset, function, ONNX_FUNCTION_OPSET)
        if (graft_string_equal(graft_onnx_plain_domain(graft_last_bytes(opset, ONNX_OPSET_DOMAIN)), domain))
            version = (int64_t)graft_last_number(opset, ONNX_OPSET_VERSION);
    return version;
}

int64_t graft_onnx_version(const graft_onnx *onnx, uint32_t region, graft_string domain) {
    enum { DEFAULT_VERSION = 21, DEFAULT_ML_VERSION = 5 };
    while (region > GRAFT_MAIN) {
        const graft_region *around = graft_region_at(onnx->graph, region);
        int64_t version = version_in_function(graft_onnx_header(onnx, region), domain);
        if (version)
            return version;
        region = around->owner ? graft_node_at(onnx->graph, around->owner)->region : around->origin;
    }
    uint32_t symbol = graft_symbol_find(&onnx->domains, domain);
    if ((symbol || !domain.size) && onnx->versions.items[symbol])
        return onnx->versions.items[symbol];
    return !domain.size ? DEFAULT_VERSION : graft_string_is(domain, "ai.onnx.ml") ? DEFAULT_ML_VERSION : 1;
}

graft_string graft_onnx_op_name(const graft_onnx_op *op, graft_arena *storage) {
    bool bare = !op->domain.size || (graft_string_is(op->domain, GRAFT_ONNX_DOMAIN) &&
                                     first_entry(op->type) == GRAFT_COUNT(places));
    if (bare && !op->overload.size)
        return op->type.size ? op->type : GRAFT_S("");
    const graft_string parts[] = {
        op->domain, GRAFT_S("."), op->type, {":", op->overload.size != 0}, op->overload};
    graft_buffer name = {storage};
    for (size_t i = bare ? 2 : 0; i < GRAFT_COUNT(parts); i++)
        if (!graft_buffer_append(&name, parts[i]))
            return (graft_string){0};
    return graft_buffer_string(&name);
}

graft_string graft_onnx_output_rule(graft_string schema, uint32_t index) {
    graft_cursor cursor = graft_cursor_over(schema);
    graft_string rule = {0};
    while (graft_next_bytes(&cursor, ONNX_SCHEMA_OUTPUT, &rule) && index)
        index--;
    return rule;
}

static void look_up_in(const graft_onnx *onnx, uint32_t region, graft_string name, graft_onnx_op *op) {
    size_t at = first_entry(name);
    if (at == GRAFT_COUNT(places))
        return;
    int64_t version = graft_onnx_version(onnx, region, op->domain);
    while (graft_string_equal(name_at(at + 1), name) &&
           (int64_t)graft_last_number(schema_at(at + 1), ONNX_SCHEMA_SINCE) <= version)
        at++;
    /* A function may stand in for an op of one runtime, or of a later version. */
    if ((places[at].traits & ONNX_TRAIT_FOREIGN ||
         (int64_t)graft_last_number(schema_at(at), ONNX_SCHEMA_SINCE) > version) &&
        graft_find_function(onnx->graph, name).raw)
        return;
    op->schema = schema_at(at);
    op->rule = graft_onnx_output_rule(op->schema, 0);
    op->traits = places[at].traits;
    int64_t known_until = (int64_t)graft_last_number(op->schema, ONNX_SCHEMA_KNOWN_UNTIL);
    op->may_differ = op->traits & ONNX_TRAIT_FOREIGN || (known_until && version > known_until);
}

void graft_onnx_look_up(const graft_onnx *onnx, graft_string name, graft_onnx_op *op) {
    look_up_in(onnx, GRAFT_MAIN, name, op);
}

graft_onnx_op graft_onnx_op_at(const graft_onnx *onnx, const graft_node *node) {
    graft_onnx_op op = graft_onnx_op_of(onnx, node->op);
    if (op.schema.size && node->region != GRAFT_MAIN)
        look_up_in(onnx, node->region, graft_op_of(onnx->graph, node), &op);
    return op;
}

/* For an op that the file did not have. */
static graft_onnx_op parse_op(const graft_onnx *onnx, graft_string name) {
    graft_onnx_op op = {.type = name};
    const char *colon = name.size ? memchr(name.data, ':', name.size) : NULL;
    if (colon) {
        op.type.size = (size_t)(colon - name.data);
        op.overload = graft_string_from(name, op.type.size + 1);
    }
    size_t start = op.type.size;
    while (start && name.data[start - 1] != '.')
        start--;
    op.domain = graft_onnx_plain_domain((graft_string){name.data, start ? start - 1 : 0});
    op.type = graft_string_from(op.type, start);
    if (!start && graft_find_function(onnx->graph, name).raw)
        op.domain = GRAFT_S(GRAFT_ONNX_DOMAIN);
    else
        graft_onnx_look_up(onnx, name, &op);
    return op;
}

graft_onnx_op graft_onnx_op_of(const graft_onnx *onnx, uint32_t symbol) {
    return symbol < onnx->ops.count ? onnx->ops.items[symbol]
                                    : parse_op(onnx, graft_symbol_text(&onnx->graph->ops, symbol));
}

graft_onnx_op graft_onnx_op_named(const graft_onnx *onnx, graft_string name) {
    uint32_t symbol = graft_symbol_find(&onnx->graph->ops, name);
    return symbol ? graft_onnx_op_of(onnx, symbol) : parse_op(onnx, name);
}

/* A built-in op wins over a function of its name. */
uint32_t graft_onnx_callee(const graft_onnx *onnx, const graft_onnx_op *op, graft_string name) {
    return op->schema.size ? 0 : graft_find_function(onnx->graph, name).raw;
}

uint32_t graft_onnx_traits(const graft_onnx *onnx, const graft_onnx_op *op, graft_string name,
                           uint32_t input_count, uint32_t attr_traits) {
    enum { DROPOUT_TRAINING_MODE = 2 };
    uint32_t traits = op->traits | attr_traits;
    if (traits & ONNX_TRAIT_REFERS)
        traits &= ~(uint32_t)GRAFT_TRAIT_CONSTANT;
    if (input_count > DROPOUT_TRAINING_MODE && graft_string_is(name, "Dropout"))
        traits |= GRAFT_TRAIT_RANDOM;
    if (op->schema.size)
        return traits;
    /* ONNX Runtime 1.32 does not find an overload that is called from a function. */
    if (graft_onnx_callee(onnx, op, name))
        return traits | GRAFT_TRAIT_CALL |
               (op->overload.size ? ONNX_TRAIT_FOREIGN | GRAFT_TRAIT_IMMOVABLE : 0);
    /* ONNX ops have no effects, so any may move, but one with no schema could well be random. */
    return traits | GRAFT_TRAIT_RANDOM | ONNX_TRAIT_FOREIGN;
}

bool graft_onnx_has_default(graft_string declared) {
    graft_cursor cursor = graft_cursor_over(declared);
    for (graft_field field;
         graft_next_known_field(&graft_onnx__attribute_proto__descriptor, &cursor, &field);)
        if (field.tag >> 3 != ONNX_ATTR_NAME && field.tag >> 3 != ONNX_ATTR_TYPE)
            return true;
    return false;
}

bool graft_onnx_next_declaration(graft_cursor *schema, graft_string *declared) {
    const graft_string all = {(const char *)&declarations, sizeof declarations};
    for (graft_field field; graft_next_field(schema, &field);) {
        if (field.tag == GRAFT_VARINT_TAG(ONNX_SCHEMA_ATTR)) {
            *declared = graft_first_field(graft_string_from(all, (size_t)field.number)).bytes;
            return true;
        }
    }
    return false;
}

graft_string graft_onnx_declared_attr(const graft_onnx *onnx, graft_string op_name, graft_string name) {
    graft_onnx_op op = graft_onnx_op_named(onnx, op_name);
    uint32_t callee = graft_onnx_callee(onnx, &op, op_name);
    if (callee)
        return graft_onnx_find_attr(graft_onnx_header(onnx, callee), ONNX_FUNCTION_ATTR, name);
    graft_cursor cursor = graft_cursor_over(op.schema);
    for (graft_string declared; graft_onnx_next_declaration(&cursor, &declared);)
        if (graft_string_equal(graft_last_bytes(declared, ONNX_ATTR_NAME), name))
            return declared;
    return (graft_string){0};
}
