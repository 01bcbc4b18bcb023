/* What a saved model states of its values' types and shapes. */
#include "analysis/shapes/shapes.h"
#include "formats/onnx/save/save.h"
#include "formats/onnx/shapes/rules.h"

graft_status graft_onnx_type_follows(const graft_onnx_saver *saver, graft_port port, bool *follows,
                                     graft_error *err) {
    graft_type known = graft_port_type(saver->graph, port), type = known;
    if (graft_onnx_is_unknown_op(graft_node_at(saver->graph, port.node.raw)->traits))
        GRAFT_TRY(graft_onnx_output_type(saver->onnx, port, &type, err));
    *follows = type == known;
    return GRAFT_OK;
}

graft_status graft_onnx_needs_description(const graft_onnx_saver *saver, graft_port port, bool *needs,
                                          graft_error *err) {
    const graft_graph *graph = saver->graph;
    const graft_node *node = graft_node_at(graph, port.node.raw);
    *needs = graft_onnx_is_described(graph, port);
    if (!*needs && saver->has_foreign_ops &&
        (graft_onnx_code_of(graft_port_type(graph, port)) || graft_info_of(graph, port)->source.size)) {
        /* The checker forgives untyped values after an op that it does not know, but not after a call that
         * hides one, so such a call's types are stated. */
        uint32_t callers =
            GRAFT_TRAIT_MARKED | (node->region == GRAFT_MAIN ? GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY : 0);
        bool follows;
        GRAFT_TRY(graft_onnx_type_follows(saver, port, &follows, err));
        *needs = node->traits & callers || !follows;
    }
    *needs = *needs && graft_onnx_value_name(saver, port).size;
    return GRAFT_OK;
}

graft_status graft_onnx_describes_values(const graft_onnx_saver *saver, uint32_t function, bool *describes,
                                         graft_error *err) {
    const graft_graph *graph = saver->graph;
    bool is_new = !graft_region_at(graph, function)->source.data;
    uint32_t arguments = graft_node_in_place(graph, function, GRAFT_AT_ARGUMENTS);
    *describes = false;
    for (uint32_t index = 0; !is_new && index < graft_node_at(graph, arguments)->port_count; index++)
        *describes |= graft_onnx_is_described(graph, graft_port_at(arguments, index));
    if (!graft_onnx_may_describe(saver, function))
        return GRAFT_OK;
    GRAFT_EACH_NODE (id, graph, function)
        for (graft_port port = graft_port_at(id, 0);
             !*describes && port.index < graft_node_at(graph, id)->port_count; port.index++)
            if (!is_new || !graft_reaches_rim(graph, graft_port_record_of(graph, port)->first_reader))
                GRAFT_TRY(graft_onnx_needs_description(saver, port, describes, err));
    return GRAFT_OK;
}

/* ONNX Runtime forgives a body that states a wrong shape, unless the body is in a function. So one that
 * moves there keeps only the shapes that decide how it runs, and of those the wrong ones are mended. */

static uint64_t flow_of(const graft_onnx_saver *s, const graft_node *owner) {
    return graft_last_number(graft_onnx_op_of(s->onnx, owner->op).schema, ONNX_SCHEMA_FLOW);
}

bool graft_onnx_shape_is_read(const graft_onnx_saver *saver, uint32_t body, bool is_output, uint32_t index) {
    enum { COUNTERS = 2 }; /* A loop's first inputs: the iteration and the condition. */
    const graft_graph *graph = saver->graph;
    const graft_node *owner = graft_node_at(graph, graft_region_at(graph, body)->owner);
    uint64_t flow = flow_of(saver, owner);
    /* What is stacked over the iterations has that shape even if there are none. */
    if (flow == ONNX_FLOW_LOOP)
        return is_output ? index + 1 >= graft_own_input_count(graph, owner) : index < COUNTERS;
    return is_output && (flow == ONNX_FLOW_SCAN || flow == ONNX_FLOW_BATCHED_SCAN);
}

static bool states_all_sizes(graft_string value_info) {
    graft_string tensor = graft_last_bytes(graft_last_bytes(value_info, ONNX_VALUE_TYPE), ONNX_TYPE_TENSOR);
    graft_string shape = graft_last_bytes(tensor, ONNX_TYPE_SHAPE);
    GRAFT_EACH_BYTES (dim, shape, ONNX_SHAPE_DIM)
        if (!graft_last_field(dim, GRAFT_VARINT_TAG(ONNX_DIM_VALUE)).tag)
            return false;
    return shape.data != NULL;
}

static bool can_drop_shapes(const graft_onnx_saver *saver, uint32_t body) {
    const graft_graph *graph = saver->graph;
    const graft_node *results = graft_rim_of(graph, body, GRAFT_AT_RESULTS);
    /* Where such a shape is incomplete, the runtime works the rest out from the others. */
    for (uint32_t slot = 0; slot < results->input_count; slot++) {
        graft_port port = graft_edge_source(&graft_edges_of(graph, results)[slot]);
        if (port.node.raw && graft_onnx_shape_is_read(saver, body, true, slot) &&
            !states_all_sizes(graft_info_of(graph, port)->source))
            return false;
    }
    return true;
}

uint8_t graft_onnx_shapes_after_move(const graft_onnx_saver *saver, uint32_t body) {
    const graft_node *owner = graft_node_at(saver->graph, graft_region_at(saver->graph, body)->owner);
    if (!flow_of(saver, owner))
        return 0;
    uint8_t around = saver->regions[owner->region];
    bool outer_keeps = around & ONNX_MENDS_SHAPES && !(around & ONNX_DROPS_SHAPES);
    return ONNX_REWRITE | ONNX_MENDS_SHAPES |
           (!outer_keeps && can_drop_shapes(saver, body) ? ONNX_DROPS_SHAPES : 0);
}

static bool contradicts(const graft_exprs *pool, const graft_fact *fact, graft_shape stated) {
    for (int32_t axis = 0; axis < GRAFT_MIN(fact->rank, stated.rank); axis++)
        if (stated.dims[axis] >= 0 && graft_is_number(pool, fact->dims[axis]) &&
            graft_number_in(pool, fact->dims[axis]) != stated.dims[axis])
            return true;
    return fact->rank >= 0 && fact->rank != stated.rank;
}

static graft_status infer(graft_onnx_saver *saver, graft_port port, const graft_fact **fact,
                          graft_error *err) {
    if (!saver->shapes)
        GRAFT_TRY(graft_shapes_create(saver->graph, &saver->shapes, err));
    GRAFT_TRY(graft_shapes_update(saver->shapes, err));
    *fact = graft_fact_of(saver->shapes, port);
    return GRAFT_OK;
}

graft_status graft_onnx_renew_description(graft_onnx_saver *saver, graft_port port, graft_arena *storage,
                                          graft_string *description, graft_error *err) {
    const graft_fact *fact;
    if (!graft_is_reshaped(saver->graph) || graft_is_model_input(saver->graph, port.node.raw))
        return GRAFT_OK;
    GRAFT_TRY(infer(saver, port, &fact, err));
    return graft_onnx_restate_port(saver->graph, port, &saver->shapes->pool, fact, storage, description, err);
}

graft_status graft_onnx_mend_description(graft_onnx_saver *saver, graft_port port, graft_arena *storage,
                                         graft_string *description, graft_error *err) {
    graft_shape stated = {.rank = -1};
    GRAFT_NEED(graft_onnx_read_shape(*description, storage, &stated));
    if (stated.rank < 0)
        return GRAFT_OK;
    const graft_fact *fact;
    GRAFT_TRY(infer(saver, port, &fact, err));
    return contradicts(&saver->shapes->pool, fact, stated)
               ? graft_onnx_restate(&saver->shapes->pool, fact, false, storage, description, err)
               : GRAFT_OK;
}
