/* What saving has to settle before it writes: which regions change, the names of values, and the domains. */
#include "formats/onnx/save/save.h"

#define NAME_STEM "graft_value_"

/* Counts on from the highest such name that the graph has ever had, so names are unique in all scopes. */
static bool make_name(graft_onnx_saver *s, graft_onnx_name_key key) {
    for (uint32_t i = s->made_names.count ? s->graph->infos.count : 0; i < s->graph->infos.count; i++) {
        graft_string name = s->graph->infos.items[i].name;
        int64_t number;
        if (graft_starts_with(name, GRAFT_S(NAME_STEM)) &&
            graft_parse_int(graft_string_from(name, strlen(NAME_STEM)), &number) && number >= 0)
            s->next_name = GRAFT_MAX(s->next_name, (uint64_t)number + 1);
    }
    graft_string name = graft_string_format(s->scratch, NAME_STEM "%llu", (unsigned long long)s->next_name++);
    return name.data && GRAFT_INTERN_KEY(s->scratch, &s->made_for, key) &&
           GRAFT_PUSH(s->scratch, &s->made_names, name);
}

static bool use_domain(graft_onnx_saver *s, uint32_t user, uint32_t domain) {
    while (s->last_user.count <= domain)
        if (!GRAFT_PUSH(s->scratch, &s->last_user, 0))
            return false;
    if (s->last_user.items[domain] == user)
        return true;
    s->last_user.items[domain] = user;
    return user == GRAFT_MAIN || GRAFT_PUSH(s->scratch, &s->uses, (graft_onnx_use){user, domain});
}

static bool use_op(graft_onnx_saver *s, uint32_t user, uint32_t op) {
    if (!s->domain_of[op]) {
        if (!graft_symbol_intern(s->scratch, &s->domains, graft_onnx_op_of(s->onnx, op).domain,
                                 &s->domain_of[op]))
            return false;
        s->domain_of[op]++;
    }
    return use_domain(s, user, s->domain_of[op] - 1);
}

/* The outputs in a node's stored form, as far as they have been read. */
typedef struct stored_outputs {
    graft_cursor cursor;
    uint32_t count;
} stored_outputs;

/* An output that nothing reads is left out if the file left it out, or for a new one, if its op allows that.
 */
static bool may_omit(const graft_onnx_saver *s, graft_port port, stored_outputs *outputs) {
    const graft_node *node = graft_node_at(s->graph, port.node.raw);
    if (graft_port_record_of(s->graph, port)->first_reader || node->traits & GRAFT_TRAIT_IMPLICIT)
        return false;
    if (!outputs->count)
        outputs->cursor = graft_cursor_over(graft_onnx_node_proto(node));
    for (graft_string stored; graft_next_bytes(&outputs->cursor, ONNX_NODE_OUTPUT, &stored);)
        if (outputs->count++ == port.index)
            return !stored.size;
    graft_onnx_op op = graft_onnx_op_of(s->onnx, node->op);
    return graft_last_number(graft_onnx_output_rule(op.schema, port.index), ONNX_RULE_OPTIONAL) != 0;
}

/* A body may reuse a name that is defined later outside, but runtimes choose their own order. Only the
 * outputs of the nodes around it are sure to come later. */
static bool shadows(const graft_graph *graph, uint32_t body, graft_string name) {
    for (uint32_t owner; (owner = graft_region_at(graph, body)->owner);) {
        body = graft_node_at(graph, owner)->region;
        uint32_t definer = graft_lookup_port(graph, body, name).node.raw;
        if (definer && definer != owner)
            return true;
    }
    return false;
}

/* The main region or the function that is being prepared, and whether anything around has been edited. */
typedef struct scope {
    uint32_t outermost;
    bool edited;
} scope;

GRAFT_INLINE bool name_ports(graft_onnx_saver *s, uint32_t id, bool may_shadow) {
    stored_outputs outputs = {0};
    const graft_node *node = graft_node_at(s->graph, id);
    for (uint32_t index = 0; index < node->port_count; index++) {
        const graft_port_info *info =
            &s->graph->infos.items[s->graph->ports.items[node->first_port + index].info];
        s->types |= UINT64_C(1) << (s->graph->ports.items[node->first_port + index].type & 63);
        s->regions[node->region] |= info->source.size && !graft_is_rim(node) ? ONNX_HAS_DESCRIPTIONS : 0;
        if (info->name.size ? !may_shadow || !shadows(s->graph, node->region, info->name)
                            : may_omit(s, graft_port_at(id, index), &outputs))
            continue;
        s->regions[node->region] |= ONNX_REWRITE;
        if (!make_name(s, (graft_onnx_name_key){id, index}))
            return false;
    }
    return true;
}

/* The outputs of a function or a body must be distinct values of its own. */
static bool name_output_copies(graft_onnx_saver *s, uint32_t region, uint32_t outermost) {
    const graft_graph *graph = s->graph;
    uint32_t id = graft_node_in_place(graph, region, GRAFT_AT_RESULTS);
    const graft_node *results = graft_node_at(graph, id);
    bool is_function = region == outermost;
    for (uint32_t slot = 0; slot < results->input_count; slot++) {
        graft_port port = graft_edge_source(&graft_edges_of(graph, results)[slot]);
        uint32_t position = graft_node_at(graph, port.node.raw)->position;
        bool copied = position == GRAFT_AT_CAPTURES || (is_function && position == GRAFT_AT_ARGUMENTS);
        for (uint32_t edge = port.node.raw ? graft_port_record_of(graph, port)->first_reader : 0;
             edge && !copied; edge = graph->edges.items[edge].next)
            copied = edge - results->first_edge < slot;
        if (copied &&
            (!make_name(s, (graft_onnx_name_key){id, slot, .is_copy = true}) || !use_domain(s, outermost, 0)))
            return false;
    }
    return true;
}

static graft_status refuse_controls(const graft_graph *graph, uint32_t id, graft_error *err) {
    graft_string source = graft_node_label(graph, graft_node_control(graph, graft_node_id_of(id), 0).node);
    graft_fail(err, GRAFT_ERR_UNSUPPORTED, "it waits for \"%.*s\", but ONNX has no control edges",
               GRAFT_FMT(source));
    return graft_blame_node(graph, id, GRAFT_ERR_UNSUPPORTED, err);
}

static graft_status prepare_region(graft_onnx_saver *s, uint32_t region, scope around, graft_error *err);

static graft_status prepare_bodies(graft_onnx_saver *s, const graft_node *owner, scope around,
                                   graft_error *err) {
    const graft_node_extra *extra = graft_extra_of(s->graph, owner);
    for (uint32_t i = 0; i < extra->body_count; i++) {
        uint32_t body = extra->bodies[i];
        /* What it captures may have another name now. */
        if (graft_node_in_place(s->graph, body, GRAFT_AT_CAPTURES))
            s->regions[body] |= s->regions[owner->region] & ONNX_REWRITE;
        bool has_moved = owner->region == around.outermost
                             ? !graft_region_at(s->graph, owner->region)->source.data
                             : s->regions[owner->region] & ONNX_MENDS_SHAPES;
        if (has_moved)
            s->regions[body] |= graft_onnx_shapes_after_move(s, body);
        GRAFT_TRY(prepare_region(s, body, around, err));
        s->regions[owner->region] |= s->regions[body] & (ONNX_REWRITE | ONNX_REFERS);
    }
    return GRAFT_OK;
}

static graft_status prepare_region(graft_onnx_saver *s, uint32_t region, scope around, graft_error *err) {
    const graft_graph *graph = s->graph;
    const graft_region *record = graft_region_at(graph, region);
    bool states_shapes = record->kind != GRAFT_REGION_FUNCTION || s->onnx->ir_version >= ONNX_IR_OVERLOADS;
    bool edited = record->state & GRAFT_REGION_EDITED || !record->source.data ||
                  (states_shapes && graft_is_reshaped(graph) && !(record->state & GRAFT_REGION_FROZEN));
    around.edited |= edited;
    s->regions[region] |= edited ? ONNX_REWRITE : 0;
    uint32_t flags = 0, traits = 0;
    for (uint32_t position = GRAFT_AT_ARGUMENTS; position < record->order.count; position++) {
        uint32_t id = record->order.items[position];
        const graft_node *node = graft_node_at(graph, id);
        if (!id || position == GRAFT_AT_CAPTURES)
            continue;
        if (node->control_count)
            return refuse_controls(graph, id, err);
        GRAFT_NEED(!around.edited || name_ports(s, id, record->owner != 0));
        if (position < GRAFT_AT_FIRST)
            continue;
        traits |= node->traits;
        flags |= graft_onnx_is_initializer(node) ? ONNX_HAS_INITIALIZERS : 0;
        GRAFT_NEED((node->traits & GRAFT_TRAIT_IMPLICIT && record->kind != GRAFT_REGION_FUNCTION) ||
                   use_op(s, around.outermost, node->op));
        for (uint32_t slot = 0; slot < node->input_count; slot++)
            if (graft_node_at(graph, graft_edges_of(graph, node)[slot].from)->position >= position)
                flags |= ONNX_UNSORTED;
    }
    s->regions[region] |= (uint8_t)(flags | (traits & ONNX_TRAIT_REFERS ? ONNX_REFERS : 0));
    s->regions[region] |= around.edited ? 0 : ONNX_HAS_DESCRIPTIONS;
    s->has_foreign_ops |= (traits & ONNX_TRAIT_FOREIGN) != 0;
    s->nests_calls |= traits & GRAFT_TRAIT_CALL && around.outermost != GRAFT_MAIN;
    GRAFT_NEED(region == GRAFT_MAIN || !edited || name_output_copies(s, region, around.outermost));
    if (traits & GRAFT_TRAIT_HAS_BODY)
        GRAFT_EACH_NODE (id, graph, region)
            GRAFT_TRY(prepare_bodies(s, graft_node_at(graph, id), around, err));
    return GRAFT_OK;
}

graft_status graft_onnx_prepare(graft_onnx_saver *saver, uint32_t region, graft_error *err) {
    return prepare_region(saver, region, (scope){region}, err);
}
