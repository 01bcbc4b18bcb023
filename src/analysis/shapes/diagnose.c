/* Why a model cannot run, and where and why its shapes are lost. */
#include "analysis/interface.h"
#include "analysis/shapes/shapes.h"
#include "graph/walk.h"

/* By node, whether the outputs need it however branches and loops go. */
static graft_status find_needed(const graft_graph *graph, graft_arena *scratch, bool **needed,
                                graft_error *err) {
    graft_interface interface;
    graft_u32_vec order;
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, scratch, &interface, err));
    GRAFT_TRY(graft_quick_order(graph, GRAFT_MAIN, scratch, &order, err));
    GRAFT_NEED(GRAFT_ZEROED(scratch, *needed, graph->nodes.count));
    for (uint32_t i = 0; i < interface.fetches.count; i++)
        (*needed)[interface.fetches.items[i].port.node.raw] |=
            interface.fetches.items[i].signature || !interface.signature_count;
    for (uint32_t i = order.count; i--;) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        if ((graft_is_rim(node) || (*needed)[order.items[i]]) && !(node->traits & GRAFT_TRAIT_MERGE) &&
            !(graft_marks_of(&interface, node) & GRAFT_FED))
            for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
                (*needed)[graft_edges_of(graph, node)[slot].from] = true;
    }
    /* What follows a switch may be dead, even if it is a sink. */
    bool *conditional;
    GRAFT_NEED(GRAFT_ZEROED(scratch, conditional, graph->nodes.count));
    for (uint32_t i = 0; i < order.count; i++) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        bool *is_conditional = &conditional[order.items[i]];
        for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
            *is_conditional |= conditional[graft_edges_of(graph, node)[slot].from];
        *is_conditional = node->traits & GRAFT_TRAIT_SWITCH ||
                          (*is_conditional && !(node->traits & (GRAFT_TRAIT_MERGE | GRAFT_TRAIT_EXIT)));
        (*needed)[order.items[i]] &= !*is_conditional;
    }
    return GRAFT_OK;
}

/* The newest conflict of a node that still has one. */
static const graft_shape_conflict *conflict_at(const graft_shapes *shapes, uint32_t node) {
    if (!(shapes->marks.items[node] & GRAFT_SHAPE_CONFLICT) || !graft_node_at(shapes->graph, node)->region)
        return NULL;
    for (uint32_t i = shapes->conflicts.count; i--;)
        if (shapes->conflicts.items[i].marked == node)
            return &shapes->conflicts.items[i];
    return NULL;
}

static graft_status check(graft_shapes *shapes, graft_arena *scratch, graft_error *err) {
    GRAFT_TRY(graft_shapes_update(shapes, err));
    bool *needed = NULL;
    if (shapes->conflicts.count)
        GRAFT_TRY(find_needed(shapes->graph, scratch, &needed, err));
    for (uint32_t i = 0; needed && i < shapes->conflicts.count; i++) {
        uint32_t marked = shapes->conflicts.items[i].marked;
        const graft_shape_conflict *conflict = needed[marked] ? conflict_at(shapes, marked) : NULL;
        if (conflict)
            return GRAFT_FAIL_AT(shapes->graph, conflict->node, GRAFT_ERR_INVALID, "%s", conflict->text);
    }
    return GRAFT_OK;
}

graft_status graft_shapes_check(graft_shapes *shapes, graft_error *err) {
    GRAFT_REQUIRE(shapes);
    graft_arena scratch;
    graft_arena_init(&scratch, shapes->arena.allocator);
    graft_status status = check(shapes, &scratch, err);
    graft_arena_release(&scratch);
    return status;
}

/* Whether the node reshapes to a target that is known, and has a -1 beside sizes that are not numbers. */
static bool has_free_size(const graft_shapes *shapes, uint32_t id) {
    if (graft_node_at(shapes->graph, id)->input_count != 2)
        return false;
    const graft_fact *target =
        graft_fact_of(shapes, graft_node_input(shapes->graph, graft_node_id_of(id), 1));
    bool found = false;
    for (int64_t i = 0, size; target->form == GRAFT_EXPRS && i < graft_count_of(&shapes->pool, target); i++) {
        if (!target->exprs[i])
            return false;
        found |= graft_as_number(&shapes->pool, target->exprs[i], &size) && size == -1;
    }
    return found;
}

static const char *reason_of_loss(const graft_shapes *shapes, uint32_t id) {
    uint32_t traits = graft_node_at(shapes->graph, id)->traits;
    if (conflict_at(shapes, id))
        return conflict_at(shapes, id)->text;
    if (graft_is_model_input(shapes->graph, id))
        return "the model does not state this input's shape";
    if (shapes->marks.items[id] & GRAFT_SHAPE_NO_RULE)
        return "graft has no shape function for this op";
    if (shapes->marks.items[id] & GRAFT_SHAPE_FED)
        return "callers may feed it";
    if (traits & (GRAFT_TRAIT_MERGE | GRAFT_TRAIT_HAS_BODY))
        return "it differs between branches or turns, or is lost inside them";
    if (!(traits & GRAFT_TRAIT_CALL) && has_free_size(shapes, id))
        return "its -1 is ambiguous if another size is 0; bound the open sizes, as in batch=1..";
    return traits & GRAFT_TRAIT_CALL ? "it is lost in the function"
                                     : "it depends on values that are known only at run time";
}

static bool is_lost(const graft_shapes *shapes, graft_port port) {
    return port.node.raw &&
           graft_kind_of_shape(&shapes->pool, graft_fact_of(shapes, port)) == GRAFT_SIZE_DYNAMIC;
}

graft_status graft_shapes_losses(graft_shapes *shapes, graft_arena *storage,
                                 const graft_shape_loss **out_losses, size_t *out_count, graft_error *err) {
    GRAFT_REQUIRE(shapes);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_losses);
    GRAFT_REQUIRE(out_count);
    const graft_graph *graph = shapes->graph;
    GRAFT_VEC(graft_shape_loss) losses = {0};
    graft_u32_vec order;
    bool *after_loss;
    GRAFT_TRY(graft_shapes_update(shapes, err));
    GRAFT_TRY(graft_order_region(graph, GRAFT_MAIN, NULL, 0, storage, &order, err));
    GRAFT_NEED(GRAFT_ZEROED(storage, after_loss, graph->ports.count));
    for (uint32_t i = 0; i < order.count; i++) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        bool inherits = false;
        for (const graft_edge *edge = graft_edges_of(graph, node);
             edge < graft_edges_of(graph, node) + node->input_count; edge++)
            inherits |= edge->from &&
                        after_loss[graft_port_record_of(graph, graft_edge_source(edge)) - graph->ports.items];
        for (uint32_t index = 0; index < node->port_count; index++) {
            graft_shape_loss loss = {graft_port_at(order.items[i], index)};
            const graft_fact *fact = graft_fact_of(shapes, loss.port);
            /* The shape of a lost tensor hands the loss on too. */
            bool is_known = fact->form != GRAFT_NO_ELEMENTS && fact->form != GRAFT_EXPRS;
            bool is_shape = graft_kind_of_type(fact->type) == GRAFT_SIGNED && fact->rank <= 1 && !is_known;
            after_loss[node->first_port + index] = is_lost(shapes, loss.port) || (inherits && is_shape);
            if (inherits || !is_lost(shapes, loss.port) ||
                !graft_port_record_of(graph, loss.port)->first_reader)
                continue;
            loss.reason = graft_str(reason_of_loss(shapes, order.items[i]));
            GRAFT_NEED(graft_string_keep(storage, &loss.reason) && GRAFT_PUSH(storage, &losses, loss));
        }
    }
    *out_losses = losses.items;
    *out_count = losses.count;
    return GRAFT_OK;
}
