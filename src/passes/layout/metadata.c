/* Metadata edges: repairing them, and checking that they pair up with data edges. */
#include "base/arguments.h"
#include "passes/layout/layout.h"

graft_port graft_metadata_of(const graft_layout_view *view, graft_port data) {
    uint32_t count = graft_twin_of(view, data.node.raw)->outputs;
    uint32_t index = view->table->slots == GRAFT_SLOTS_INTERLEAVED ? data.index / 2 : data.index;
    if (index >= count || graft_data_slot(view->table, index) != data.index)
        return (graft_port){0};
    return graft_output_of(data.node, graft_metadata_slot(view->table, index, count));
}

static graft_port input_of(const graft_graph *graph, uint32_t node, uint32_t slot) {
    return graft_edge_source(&graft_edges_of(graph, graft_node_at(graph, node))[slot]);
}

static graft_status drop_dummy(graft_layout_job *job, uint32_t dummy, graft_error *err) {
    GRAFT_NEED(graft_rewriter_drop(&job->rewriter, dummy));
    job->counts.dropped_dummies += !graft_node_at(job->view.graph, dummy)->region;
    return GRAFT_OK;
}

static graft_status fix_input(graft_layout_job *job, uint32_t id, uint32_t index, uint32_t count,
                              graft_error *err) {
    graft_graph *graph = job->rewriter.graph;
    const graft_layout *table = job->view.table;
    uint32_t slot = graft_metadata_slot(table, index, count), dummy = input_of(graph, id, slot).node.raw;
    graft_port real = graft_metadata_of(&job->view, input_of(graph, id, graft_data_slot(table, index)));
    const graft_node *node = graft_node_at(graph, dummy);
    if (!real.node.raw || !(node->traits & GRAFT_TRAIT_CONSTANT) ||
        graft_site_of(&job->rewriter, dummy)->flags & GRAFT_SITE_FED)
        return GRAFT_OK;
    GRAFT_TRY(graft_node_set_input(graph, graft_node_id_of(id), slot, real, err));
    /* What the dummy waited for, its reader waited for too. */
    for (uint32_t i = node->input_count; i < graft_edge_count(node); i++) {
        graft_edge edge = graft_edges_of(graph, node)[i];
        GRAFT_NEED(graft_rewriter_wait(&job->rewriter, id, (graft_source){edge.from, edge.port}));
    }
    job->counts.rewired++;
    return drop_dummy(job, dummy, err);
}

/* One that nothing reads is a sink, but no result. */
static graft_status drop_if_stray(graft_layout_job *job, uint32_t id, graft_error *err) {
    const graft_graph *graph = job->view.graph;
    const graft_helper *dummy = &job->view.table->helpers[GRAFT_DUMMY];
    const graft_node *node = graft_node_at(graph, id);
    graft_site *site = graft_site_of(&job->rewriter, id);
    if (!(node->traits & GRAFT_TRAIT_CONSTANT) || site->flags & GRAFT_SITE_DECLARED ||
        graft_node_is_used(graph, id) || !graft_string_equal(graft_op_of(graph, node), dummy->op) ||
        !graft_starts_with(graft_name_of(node), dummy->prefix))
        return GRAFT_OK;
    site->flags &= ~(uint32_t)GRAFT_SITE_FETCHED;
    return drop_dummy(job, id, err);
}

graft_status graft_fix_metadata(graft_layout_job *job, graft_error *err) {
    const graft_graph *graph = job->view.graph;
    for (uint32_t i = 0; i < job->rewriter.order.count; i++) {
        uint32_t id = job->rewriter.order.items[i], inputs = graft_node_at(graph, id)->input_count;
        if (!graft_node_at(graph, id)->region)
            continue;
        bool wired_now = graft_site_of(&job->rewriter, id)->flags & GRAFT_SITE_NEW_TWIN;
        if (wired_now || !graft_twin_of(&job->view, id)->reads_metadata || inputs % 2) {
            GRAFT_TRY(drop_if_stray(job, id, err));
            continue;
        }
        for (uint32_t index = 0; index < inputs / 2; index++)
            GRAFT_TRY(fix_input(job, id, index, inputs / 2, err));
    }
    return GRAFT_OK;
}

static bool is_metadata(const graft_layout_view *view, graft_port port) {
    return graft_twin_of(view, port.node.raw)->outputs && !graft_metadata_of(view, port).node.raw;
}

static graft_status report(const graft_layout_view *view, uint32_t slot, graft_port port, const char *fault,
                           graft_port other, graft_error *err) {
    graft_string found = graft_port_label(view->graph, port, view->arena);
    graft_fail(err, GRAFT_ERR_INVALID, "input %u is \"%.*s\", %s", slot, GRAFT_FMT(found), fault);
    if (other.node.raw)
        graft_error_append(err, " \"%.*s:%u\"", GRAFT_FMT(graft_node_label(view->graph, other.node)),
                           other.index);
    return GRAFT_ERR_INVALID;
}

static graft_status verify_node(const graft_layout_view *view, uint32_t id, graft_error *err) {
    const graft_graph *graph = view->graph;
    uint32_t inputs = graft_node_at(graph, id)->input_count;
    bool paired = graft_twin_of(view, id)->reads_metadata;
    if (paired && inputs % 2)
        return graft_fail(err, GRAFT_ERR_INVALID, "it has %u inputs, so data and metadata do not pair up",
                          inputs);
    for (uint32_t index = 0; paired && index < inputs / 2; index++) {
        uint32_t data_slot = graft_data_slot(view->table, index);
        uint32_t slot = graft_metadata_slot(view->table, index, inputs / 2);
        graft_port data = input_of(graph, id, data_slot), found = input_of(graph, id, slot);
        graft_port expected = graft_metadata_of(view, data);
        if (is_metadata(view, data))
            return report(view, data_slot, data, "which is metadata, where data belongs", expected, err);
        if (expected.node.raw && !graft_port_equal(found, expected))
            return report(view, slot, found, "but the metadata of its data is", expected, err);
        if (!expected.node.raw && graft_twin_of(view, found.node.raw)->outputs)
            return report(view, slot, found, "which does not describe the plain tensor", data, err);
    }
    return GRAFT_OK;
}

static graft_status verify(graft_layout_view *view, graft_error *err) {
    GRAFT_NEED(graft_layout_view_update(view));
    GRAFT_EACH_REGION (region, view->graph)
        GRAFT_EACH_NODE (id, view->graph, region)
            GRAFT_TRY(graft_blame_node(view->graph, id, verify_node(view, id, err), err));
    return GRAFT_OK;
}

graft_status graft_layout_verify(const graft_graph *graph, const graft_layout *layout, graft_error *err) {
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE(layout);
    graft_arena arena;
    graft_arena_init(&arena, graph->arena.allocator);
    graft_status status = verify(&(graft_layout_view){graph, layout, &arena}, err);
    graft_arena_release(&arena);
    return status;
}
