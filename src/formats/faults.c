/* Listing a model's faults. The formats' checks are named here, not in graft_format, so that only programs
 * that check a model hold them. */
#include "formats/faults.h"

void graft_suggest_op(graft_inspector *inspector, uint32_t node, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    graft_nearest *nearest = &inspector->nearest[graft_node_at(graph, node)->op];
    if (!nearest->wanted.size) {
        graft_string known;
        *nearest = graft_nearest_to(graft_op_of(graph, graft_node_at(graph, node)));
        for (size_t i = 0; (known = graft_graph_known_op(graph, i)).size; i++)
            graft_nearest_offer(nearest, known);
        GRAFT_EACH_REGION (region, graph)
            if (graft_region_at(graph, region)->kind == GRAFT_REGION_FUNCTION)
                graft_nearest_offer(nearest, graft_region_at(graph, region)->name);
    }
    graft_error_suggest(err, nearest);
}

graft_status graft_check_port_counts(const graft_graph *graph, uint32_t id, size_t inputs, size_t outputs,
                                     graft_error *err) {
    const graft_region *region = graft_region_at(graph, id);
    size_t takes = graft_rim_of(graph, id, GRAFT_AT_ARGUMENTS)->port_count,
           gives = graft_rim_of(graph, id, GRAFT_AT_RESULTS)->input_count;
    if (takes == inputs && gives == outputs)
        return GRAFT_OK;
    graft_fail(err, GRAFT_ERR_INVALID, "%s \"%.*s\"", region->owner ? "body" : "function",
               GRAFT_FMT(region->name));
    if (takes != inputs)
        graft_error_append(err, " takes %zu input%s where the node passes %zu%s", takes,
                           takes == 1 ? "" : "s", inputs, gives != outputs ? ", and" : "");
    if (gives != outputs)
        graft_error_append(err, " gives %zu output%s where the node expects %zu", gives,
                           gives == 1 ? "" : "s", outputs);
    return GRAFT_ERR_INVALID;
}

/* A node that runs a function by an attribute. TensorFlow may also name an op there. */
static graft_status check_functions_exist(graft_inspector *inspector, uint32_t id, graft_error *err) {
    const graft_graph *graph = inspector->graph;
    const graft_attr *attrs;
    size_t count = 0, missing = 0;
    if (graft_node_at(graph, id)->traits & GRAFT_TRAIT_CALL)
        GRAFT_TRY(graft_node_attrs(graph, graft_node_id_of(id), inspector->scratch, &attrs, &count, err));
    for (size_t at = 0; at < count; at++) {
        for (size_t i = 0; attrs[at].kind == GRAFT_ATTR_FUNCTION && i < attrs[at].count; i++) {
            graft_string name = attrs[at].as.strings[i];
            if (!name.size || graft_find_function(graph, name).raw || graft_graph_knows_op(graph, name, NULL))
                continue;
            if (!missing++)
                graft_fail(err, GRAFT_ERR_INVALID, "the model has no function");
            graft_error_append(err, "%s \"%.*s\" (attribute \"%.*s\")", missing > 1 ? " or" : "",
                               GRAFT_FMT(name), GRAFT_FMT(attrs[at].name));
        }
    }
    return missing ? GRAFT_ERR_INVALID : GRAFT_OK;
}

/* Fails if the search is to end. */
static graft_status hand_on(graft_fault_sink sink, graft_fault_kind kind, const graft_error *fault,
                            graft_error *err) {
    return fault->status != GRAFT_ERR_NO_MEMORY && sink.report && sink.report(sink.user, kind, fault)
               ? GRAFT_OK
               : graft_fail(err, fault->status, "%s", fault->message);
}

static graft_status run_check(graft_inspector *inspector, graft_node_check check, uint32_t node,
                              graft_fault_sink sink, graft_error *err) {
    graft_error fault;
    graft_status status = check.run(inspector, node, &fault);
    graft_arena_release(inspector->scratch);
    if (status == GRAFT_OK)
        return GRAFT_OK;
    graft_blame_node(inspector->graph, node, status, &fault);
    return hand_on(sink, check.kind, &fault, err);
}

static graft_status check_nodes(const graft_graph *graph, graft_fault_sink sink, graft_arena *storage,
                                graft_error *err) {
    const graft_dialect *dialect = graph->model->format->dialect;
    const graft_node_check *checks = dialect == graft_onnx_format.dialect       ? graft_onnx_node_checks
                                     : dialect == graft_graphdef_format.dialect ? graft_tf_node_checks
                                                                                : NULL;
    graft_arena scratch;
    graft_arena_init(&scratch, storage->allocator);
    graft_inspector inspector = {graph, &scratch};
    GRAFT_NEED(GRAFT_ZEROED(storage, inspector.nearest, graph->ops.strings.count + 1) &&
               GRAFT_ZEROED(storage, inspector.name_is_used, graph->nodes.count));
    GRAFT_EACH_REGION (region, graph) {
        GRAFT_EACH_NODE (node, graph, region) {
            if (graft_node_at(graph, node)->traits & (GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_ABSENT))
                continue;
            for (const graft_node_check *check = checks; check && check->run; check++)
                GRAFT_TRY(run_check(&inspector, *check, node, sink, err));
            GRAFT_TRY(run_check(&inspector, (graft_node_check){GRAFT_FAULT_REFERENCE, check_functions_exist},
                                node, sink, err));
        }
    }
    return GRAFT_OK;
}

graft_status graft_model_find_faults(const graft_graph *graph, graft_fault_sink sink, graft_error *err) {
    GRAFT_TRY(graft_graph_find_faults(graph, sink, err));
    if (!graph->model || sink.structure_only)
        return GRAFT_OK;
    graft_arena storage;
    graft_arena_init(&storage, graph->arena.allocator);
    graft_status status = check_nodes(graph, sink, &storage, err);
    graft_arena_release(&storage);
    for (uint32_t i = 0; status == GRAFT_OK && i < graph->model->faults.count; i++) {
        graft_error fault;
        graft_fail(&fault, GRAFT_ERR_INVALID, "%s", graph->model->faults.items[i].data);
        status = hand_on(sink, GRAFT_FAULT_MODEL, &fault, err);
    }
    return status;
}
