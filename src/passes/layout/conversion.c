/* The nodes that change a tensor's layout: to the plain one where it leaves the back end, and to a common one
 * ahead of element-wise twins. */
#include "graph/dialect_flags.h"
#include "passes/layout/layout.h"

static bool is_helper(const graft_layout_job *job, graft_helper_kind kind, uint32_t node) {
    const graft_graph *graph = job->view.graph;
    return graft_string_equal(graft_op_of(graph, graft_node_at(graph, node)),
                              job->view.table->helpers[kind].op);
}

static graft_status align_inputs(graft_layout_job *job, uint32_t id, graft_error *err) {
    enum { SLOTS = 4 };
    graft_graph *graph = job->rewriter.graph;
    graft_node_id node = graft_node_id_of(id);
    if (graft_node_input_count(graph, node) != SLOTS ||
        is_helper(job, GRAFT_ALIGN, graft_node_input(graph, node, 0).node.raw))
        return GRAFT_OK;
    graft_port inputs[SLOTS];
    graft_type types[SLOTS];
    for (uint32_t slot = 0; slot < SLOTS; slot++)
        types[slot] = graft_port_type(graph, inputs[slot] = graft_node_input(graph, node, slot));
    graft_node_spec spec = {sizeof spec, .inputs = inputs, .input_count = SLOTS, .output_count = SLOTS,
                            .output_types = types};
    uint32_t aligner;
    GRAFT_TRY(graft_add_helper(job, GRAFT_ALIGN, id, inputs[0], spec, &aligner, err));
    job->counts.conversions++;
    for (uint32_t slot = SLOTS; slot < graft_edge_count(graft_node_at(graph, id)); slot++) {
        graft_edge edge = graft_edges_of(graph, graft_node_at(graph, id))[slot];
        GRAFT_NEED(graft_wait_for(graph, aligner, (graft_source){edge.from, edge.port}));
    }
    GRAFT_NEED(graft_resize_inputs(graph, id, SLOTS, 0));
    for (uint32_t slot = 0; slot < SLOTS; slot++)
        GRAFT_NEED(graft_connect(graph, id, slot, graft_port_at(aligner, slot)));
    return GRAFT_OK;
}

static graft_status add_converter(graft_layout_job *job, graft_port data, graft_port *plain,
                                  graft_error *err) {
    graft_port inputs[] = {data, graft_metadata_of(&job->view, data)};
    graft_type type = graft_port_type(job->view.graph, data);
    graft_node_spec spec = {sizeof spec, .inputs = inputs, .input_count = 2, .output_count = 1,
                            .output_types = &type};
    job->counts.conversions++;
    return graft_add_helper(job, GRAFT_CONVERT, data.node.raw, data, spec, &plain->node.raw, err);
}

/* All plain readers of a tensor share one conversion. *plain stays zero if there is no call for any. */
static graft_status convert_tensor(graft_layout_job *job, graft_port data, bool fetched, graft_port *plain,
                                   graft_error *err) {
    graft_graph *graph = job->rewriter.graph;
    bool leaves = fetched;
    *plain = (graft_port){0};
    if (data.index >= graft_node_at(graph, data.node.raw)->port_count)
        return GRAFT_OK;
    GRAFT_EACH_READER (edge, graph, data) {
        uint32_t reader = graph->edges.items[edge].to;
        const graft_twin *twin = graft_twin_of(&job->view, reader);
        leaves |= !twin->reads_metadata;
        fetched |= graft_is_rim(graft_node_at(graph, reader));
        /* One that callers know by name cannot take another. */
        if (twin->reads_metadata && !twin->outputs &&
            !(graft_site_of(&job->rewriter, reader)->flags & (GRAFT_SITE_FED | GRAFT_SITE_FETCHED)))
            plain->node.raw = reader;
    }
    if (!leaves)
        return GRAFT_OK;
    if (!plain->node.raw)
        GRAFT_TRY(add_converter(job, data, plain, err));
    GRAFT_NEED(graft_layout_view_update(&job->view));
    GRAFT_EACH_READER (edge, graph, data)
        if (!graft_twin_of(&job->view, graph->edges.items[edge].to)->reads_metadata)
            GRAFT_NEED(graft_write_edge(graph, edge, plain->node.raw, 0));
    if (!fetched || graft_names_nodes(graph))
        return GRAFT_OK;
    GRAFT_TRY(graft_move_port_name(graph, data, *plain, err));
    return graft_rewriter_adopt(&job->rewriter, data.node.raw, data.node.raw, err);
}

/* The twin's name goes to its conversion, or for several tensors, to a stub over theirs. */
static graft_status hand_over_name(graft_layout_job *job, uint32_t id, const graft_port *plain,
                                   uint32_t count, graft_error *err) {
    graft_rewriter *rewriter = &job->rewriter;
    graft_arena *scratch = &job->match.scratch;
    graft_string name = graft_name_of(graft_node_at(rewriter->graph, id));
    graft_string inner = graft_string_format(scratch, "%.*s/layout", GRAFT_FMT(name));
    GRAFT_NEED(inner.data);
    GRAFT_TRY(graft_rewriter_name(rewriter, inner, scratch, &inner, err));
    GRAFT_TRY(graft_node_rename(rewriter->graph, graft_node_id_of(id), inner, err));
    if (count == 1)
        return graft_node_rename(rewriter->graph, plain[0].node, name, err);
    if (!rewriter->graph->dialect.make_node)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                          "the dialect has no node that hands on several tensors");
    graft_node_spec spec = {sizeof spec, .name = name, .inputs = plain, .input_count = count};
    uint32_t stub;
    GRAFT_TRY(graft_rewriter_stub(rewriter, &spec, scratch, err));
    return graft_rewriter_add(rewriter, spec, id, scratch, &stub, err);
}

static graft_status convert_outputs(graft_layout_job *job, uint32_t id, graft_error *err) {
    const graft_twin *twin = graft_twin_of(&job->view, id);
    uint32_t fetched =
        GRAFT_MIN(graft_site_of(&job->rewriter, id)->fetched_ports, twin->outputs - twin->gains);
    graft_port *plain;
    GRAFT_NEED(GRAFT_ALLOC(&job->match.scratch, plain, twin->outputs));
    for (uint32_t index = 0; index < twin->outputs; index++)
        GRAFT_TRY(convert_tensor(job, graft_port_at(id, graft_data_slot(job->view.table, index)),
                                 index < fetched, &plain[index], err));
    bool by_node = graft_names_nodes(job->view.graph);
    return fetched && by_node ? hand_over_name(job, id, plain, fetched, err) : GRAFT_OK;
}

graft_status graft_add_conversions(graft_layout_job *job, graft_error *err) {
    const graft_graph *graph = job->view.graph;
    const graft_u32_vec *order = &job->rewriter.order;
    bool converts = job->view.table->helpers[GRAFT_CONVERT].op.size;
    for (uint32_t i = 0; i < order->count; i++) {
        uint32_t id = order->items[i];
        const graft_twin *twin = graft_twin_of(&job->view, id);
        if (!twin->outputs || !graft_node_at(graph, id)->region)
            continue;
        if (twin->aligned)
            GRAFT_TRY(align_inputs(job, id, err));
        if (converts)
            GRAFT_TRY(convert_outputs(job, id, err));
        graft_arena_release(&job->match.scratch);
    }
    return GRAFT_OK;
}
