/* The records of a region into its draft: nodes, initializers and the other fields. This is the hot path. */
#include "formats/onnx/load/region.h"

/* How many messages lie around the main graph and its nodes. */
enum { GRAPH_DEPTH = 1, NODE_DEPTH };

static graft_status check(graft_onnx_reader *r, const ProtobufCMessageDescriptor *type,
                          const graft_field *field, unsigned depth, graft_error *err) {
    return r->unchecked ? graft_onnx_check(r->loader, type, graft_field_record(field), depth, err) : GRAFT_OK;
}

static graft_status note_data(graft_onnx_reader *r, const ProtobufCMessageDescriptor *type,
                              const graft_field *field, graft_error *err) {
    return graft_onnx_find_data(type, graft_field_record(field), &r->graph->arena, &r->loader->onnx->external,
                                err);
}

/* Kinds are numbered from 1, as the tuples are. */
static bool intern_kind(graft_onnx_reader *r, const graft_onnx_kind_key *key, graft_draft_kind kind,
                        uint32_t *index) {
    *index = graft_tuple_intern(&r->scratch, &r->kinds, (graft_tuple){kind.op, kind.traits, kind.port_count});
    if (*index < r->draft.kinds.count) {
        r->keys.items[*index] = *key;
        return *index != 0;
    }
    return GRAFT_PUSH(&r->scratch, &r->draft.kinds, kind) && GRAFT_PUSH(&r->scratch, &r->keys, *key);
}

static graft_status find_new_kind(graft_onnx_reader *r, const graft_onnx_kind_key *key, uint32_t *index,
                                  graft_error *err) {
    const graft_onnx *onnx = r->loader->onnx;
    graft_draft_kind kind = {.port_count = key->output_count};
    GRAFT_TRY(graft_onnx_intern_op(r->loader, (graft_onnx_op){key->domain, key->type, key->overload},
                                   &r->scratch, &kind.op, err));
    kind.traits =
        graft_onnx_traits(onnx, &onnx->ops.items[kind.op], graft_symbol_text(&r->graph->ops, kind.op),
                          key->input_count, key->attr_traits);
    r->loader->traits |= kind.traits;
    GRAFT_NEED(intern_kind(r, key, kind, index));
    return GRAFT_OK;
}

GRAFT_INLINE graft_status find_kind(graft_onnx_reader *r, const graft_onnx_kind_key *key, uint32_t *index,
                                    graft_error *err) {
    const unsigned char *type = (const unsigned char *)key->type.data;
    uint32_t *recent = &r->recent_kinds[(type[0] * 5u + type[key->type.size / 2] * 3u +
                                         type[key->type.size - 1] + key->type.size * 7 + key->input_count) %
                                        ONNX_KIND_CACHE_SIZE];
    const graft_onnx_kind_key *known = &r->keys.items[*recent];
    if (known->input_count != key->input_count || known->output_count != key->output_count ||
        known->attr_traits != key->attr_traits || !graft_string_equal(known->type, key->type) ||
        !graft_string_equal(known->domain, key->domain) ||
        !graft_string_equal(known->overload, key->overload))
        GRAFT_TRY(find_new_kind(r, key, recent, err));
    *index = *recent;
    return GRAFT_OK;
}

/* The fields other than inputs, outputs, name and op. */
static graft_status read_rare_field(graft_onnx_reader *r, const graft_field *field, graft_onnx_kind_key *key,
                                    graft_error *err) {
    const ProtobufCMessageDescriptor *type = &graft_onnx__node_proto__descriptor;
    GRAFT_TRY(check(r, type, field, NODE_DEPTH, err));
    if (field->tag == GRAFT_BYTES_TAG(ONNX_NODE_DOMAIN))
        key->domain = field->bytes;
    if (field->tag == GRAFT_BYTES_TAG(ONNX_NODE_OVERLOAD))
        key->overload = field->bytes;
    if (field->tag != GRAFT_BYTES_TAG(ONNX_NODE_ATTR))
        return GRAFT_OK;
    uint32_t traits = graft_onnx_attr_traits(field->bytes);
    key->attr_traits |= traits;
    return traits & GRAFT_TRAIT_HAS_BODY ? GRAFT_OK : note_data(r, type, field, err);
}

static graft_status read_node(graft_onnx_reader *r, const graft_field *record, graft_error *err) {
    uint32_t position = r->draft.nodes.count, kind;
    graft_onnx_kind_key key = {0};
    graft_string name = {0};
    /* Where the fields after the inputs and outputs start, if they come in the usual order. */
    const char *rest = NULL;
    bool usual = true;
    graft_cursor cursor = graft_cursor_over(record->bytes);
    for (graft_field field; graft_next_field_inline(&cursor, &field);) {
        if (field.tag == GRAFT_BYTES_TAG(ONNX_NODE_INPUT)) {
            usual &= !rest && !key.output_count;
            key.input_count++;
            GRAFT_NEED(graft_draft_add_named_input(&r->draft, field.bytes, 0));
        } else if (field.tag == GRAFT_BYTES_TAG(ONNX_NODE_OUTPUT)) {
            usual &= !rest;
            GRAFT_NEED(!field.bytes.size || graft_onnx_add_value(r, field.bytes, position, key.output_count));
            key.output_count++;
        } else {
            rest = rest ? rest : field.start;
            if (field.tag == GRAFT_BYTES_TAG(ONNX_NODE_NAME))
                name = field.bytes;
            else if (field.tag == GRAFT_BYTES_TAG(ONNX_NODE_OP))
                key.type = field.bytes;
            else
                GRAFT_TRY(read_rare_field(r, &field, &key, err));
            usual &= field.tag != GRAFT_BYTES_TAG(ONNX_NODE_DEVICES); /* They name its values. */
        }
    }
    if (cursor.at != cursor.end)
        return graft_onnx_report_damage(r->loader, err);
    if (!key.type.size) {
        graft_fail(err, GRAFT_ERR_INVALID, "node %u (\"%.*s\") has no op_type",
                   position - GRAFT_AT_FIRST - (r->initializer_end - r->first_value), GRAFT_FMT(name));
        return graft_blame_region(r->graph, r->region, GRAFT_ERR_INVALID, err);
    }
    /* A function may not spell the default domain out, so such a node is written anew. */
    usual &= graft_onnx_plain_domain(key.domain).size == key.domain.size;
    GRAFT_TRY(find_kind(r, &key, &kind, err));
    if (key.domain.size && graft_string_is(key.type, "EPContext"))
        GRAFT_TRY(graft_onnx_find_data(&graft_onnx__node_proto__descriptor, record->bytes, &r->graph->arena,
                                       &r->loader->onnx->external, err));
    GRAFT_NEED(graft_draft_add_node(&r->draft, name, graft_field_record(record),
                                    usual ? (uint32_t)(rest - record->start) : 0, kind) &&
               (!(key.attr_traits & GRAFT_TRAIT_HAS_BODY) || GRAFT_PUSH(&r->scratch, &r->owners, position)));
    return GRAFT_OK;
}

graft_status graft_onnx_implicit_kind(graft_onnx_reader *r, uint32_t traits, uint32_t *index,
                                      graft_error *err) {
    graft_draft_kind kind = {.traits = GRAFT_TRAIT_IMPLICIT | traits, .port_count = 1};
    if (traits != GRAFT_TRAIT_ABSENT)
        GRAFT_TRY(graft_onnx_intern_op(r->loader, (graft_onnx_op){.type = GRAFT_S(GRAFT_ONNX_INITIALIZER)},
                                       &r->scratch, &kind.op, err));
    GRAFT_NEED(intern_kind(r, &(graft_onnx_kind_key){0}, kind, index));
    return GRAFT_OK;
}

static graft_status read_initializer(graft_onnx_reader *r, const graft_field *record, uint32_t *kind,
                                     graft_error *err) {
    GRAFT_TRY(note_data(r, &graft_onnx__graph_proto__descriptor, record, err));
    if (!*kind)
        GRAFT_TRY(graft_onnx_implicit_kind(r, GRAFT_TRAIT_CONSTANT, kind, err));
    graft_string name = graft_last_bytes(graft_onnx_values_of(record), ONNX_TENSOR_NAME);
    GRAFT_NEED(graft_onnx_add_value(r, name, r->draft.nodes.count, 0) &&
               graft_draft_add_node(&r->draft, GRAFT_S(""), graft_field_record(record), 0, *kind));
    return GRAFT_OK;
}

graft_status graft_onnx_read_fields(graft_onnx_reader *r, graft_string source, graft_cursor *nodes,
                                    size_t *node_count, graft_error *err) {
    static const uint32_t numbers[][4] = {
        {ONNX_GRAPH_NODE, ONNX_GRAPH_INPUT, ONNX_GRAPH_OUTPUT, ONNX_GRAPH_VALUE_INFO},
        {ONNX_FUNCTION_NODE, ONNX_FUNCTION_INPUT, ONNX_FUNCTION_OUTPUT, ONNX_FUNCTION_VALUE_INFO}};
    const uint32_t *number = numbers[r->is_function];
    graft_onnx_strings *lists[] = {NULL, &r->inputs, &r->outputs, &r->value_infos};
    graft_onnx_strings others = {0};
    uint32_t initializer_kind = 0;
    graft_cursor cursor = graft_cursor_over(source);
    for (graft_field field; graft_next_field_inline(&cursor, &field);) {
        if (field.tag == GRAFT_BYTES_TAG(number[0])) {
            *nodes = (graft_cursor){(*node_count)++ ? nodes->at : field.start, cursor.at};
            continue;
        }
        GRAFT_TRY(check(r, &graft_onnx__graph_proto__descriptor, &field, GRAPH_DEPTH, err));
        for (size_t i = 1; i < GRAFT_COUNT(lists); i++)
            GRAFT_NEED(field.tag != GRAFT_BYTES_TAG(number[i]) ||
                       GRAFT_PUSH(&r->scratch, lists[i], field.bytes));
        if (r->is_function)
            GRAFT_TRY(note_data(r, &graft_onnx__function_proto__descriptor, &field, err));
        if (!r->is_function && graft_onnx_is_initializer_record(&field))
            GRAFT_TRY(read_initializer(r, &field, &initializer_kind, err));
        else if (field.tag != GRAFT_BYTES_TAG(number[1]) && field.tag != GRAFT_BYTES_TAG(number[3]))
            GRAFT_NEED(GRAFT_PUSH(&r->graph->arena, &others, graft_field_record(&field)));
    }
    graft_onnx *onnx = r->loader->onnx;
    while (onnx->other_fields.count <= r->region)
        GRAFT_NEED(GRAFT_PUSH(&r->graph->arena, &onnx->other_fields, (graft_onnx_strings){0}));
    onnx->other_fields.items[r->region] = others;
    r->initializer_end = r->graph->infos.count;
    return cursor.at == cursor.end ? GRAFT_OK : graft_onnx_report_damage(r->loader, err);
}

graft_status graft_onnx_read_nodes(graft_onnx_reader *r, graft_cursor nodes, size_t count, graft_error *err) {
    graft_draft *draft = &r->draft;
    /* Room that is never touched costs nothing, and spares the arrays from moving. */
    GRAFT_NEED(GRAFT_RESERVE(&r->graph->arena, &r->graph->infos, 2 * count) &&
               GRAFT_RESERVE(&r->scratch, &r->value_hashes, count) &&
               GRAFT_RESERVE(&r->scratch, &draft->nodes, count) &&
               GRAFT_RESERVE(&r->scratch, &draft->first_input, count) &&
               GRAFT_RESERVE(&r->scratch, &draft->inputs, 2 * count) &&
               GRAFT_RESERVE(&r->scratch, &draft->input_names, 2 * count));
    uint32_t tag = GRAFT_BYTES_TAG(r->is_function ? ONNX_FUNCTION_NODE : ONNX_GRAPH_NODE);
    size_t done = 0;
    for (graft_field field; graft_next_field_inline(&nodes, &field);)
        if (field.tag == tag) {
            GRAFT_TRY(read_node(r, &field, err));
            GRAFT_TRY(graft_check_progress_at(&r->graph->cancel, "nodes read", ++done, count, err));
        }
    return GRAFT_OK;
}
