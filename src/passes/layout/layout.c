/* The layout pass. Every twin is chosen before any metadata is wired, so no order of nodes, in a loop or
 * elsewhere, can leave a dummy where its producer has the real thing. */
#include "passes/layout/layout.h"

#include "base/arguments.h"
#include "graph/dialect_flags.h"

graft_status graft_move_port_name(graft_graph *graph, graft_port from, graft_port to, graft_error *err) {
    graft_port_info info = *graft_info_of(graph, from);
    if (!info.name.size)
        return GRAFT_OK;
    GRAFT_TRY(graft_port_rename(graph, from, (graft_string){0}, err));
    GRAFT_NEED(graft_label_port(graph, to, info.name, info.source) &&
               graft_write_edited(graph, to.node.raw, GRAFT_EDITED_PORTS));
    return GRAFT_OK;
}

/* "PREFIX_number" */
static graft_string helper_name(graft_layout_job *job, graft_helper_kind kind) {
    graft_string prefix = job->view.table->helpers[kind].prefix;
    char *text = graft_arena_alloc(&job->match.scratch, prefix.size + GRAFT_NUMBER_SIZE, 1);
    if (!text)
        return (graft_string){0};
    memcpy(text, prefix.data, prefix.size);
    text[prefix.size] = '_';
    return (graft_string){
        text, (size_t)(graft_put_decimal(text + prefix.size + 1, job->helper_numbers[kind]++) - text)};
}

static graft_status copy_helper(graft_rewriter *rewriter, uint32_t original, graft_node_spec spec,
                                uint32_t beside, uint32_t *helper, graft_arena *scratch, graft_error *err) {
    graft_graph *graph = rewriter->graph;
    GRAFT_TRY(graft_rewriter_name(rewriter, spec.name, scratch, &spec.name, err));
    GRAFT_NEED(graft_string_keep(&graph->arena, &spec.name) &&
               (*helper = graft_copy_node(graph, original, rewriter->region, 0, spec.name)) &&
               graft_resize_inputs(graph, *helper, (uint32_t)spec.input_count, 0));
    GRAFT_TRY(graft_connect_inputs(graph, *helper, spec.inputs, spec.input_count, err));
    return graft_rewriter_adopt(rewriter, *helper, beside, err);
}

/* Helpers outnumber all other nodes, and most are alike, so each is a copy of an earlier one where it can be.
 */
graft_status graft_add_helper(graft_layout_job *job, graft_helper_kind kind, uint32_t node, graft_port tensor,
                              graft_node_spec spec, uint32_t *helper, graft_error *err) {
    graft_rewriter *rewriter = &job->rewriter;
    graft_match *match = &job->match;
    const graft_helper *template = &job->view.table->helpers[kind];
    uint32_t attr_key = graft_node_at(rewriter->graph, node)->device + 1;
    graft_memo *memo = NULL;
    spec.op = template->op;
    spec.name = helper_name(job, kind);
    GRAFT_NEED(spec.name.data && (kind == GRAFT_DUMMY || graft_find_attr_key(rewriter, node, &attr_key)));
    if (attr_key && template->by_attrs)
        GRAFT_NEED(memo = graft_memo_for(rewriter, (graft_tuple){GRAFT_MEMO_HELPER | kind, attr_key,
                                                                 graft_port_type(rewriter->graph, tensor)}));
    if (memo && graft_node_at(rewriter->graph, memo->node)->region)
        return copy_helper(rewriter, memo->node, spec, node, helper, &match->scratch, err);
    match->accepted = true;
    match->counted = NULL;
    match->ports[GRAFT_HELPER_NODE] = graft_port_at(node, 0);
    match->ports[GRAFT_HELPER_TENSOR] = tensor;
    GRAFT_TRY(graft_plan_attrs(match, &template->attrs, &spec));
    GRAFT_TRY(graft_rewriter_add(rewriter, spec, node, &match->scratch, helper, err));
    if (graft_node_at(rewriter->graph, *helper)->port_count < spec.output_count)
        return graft_fail(err, GRAFT_ERR_INVALID,
                          "%.*s has fewer outputs than the %zu that its place in the table needs",
                          GRAFT_FMT(spec.op), spec.output_count);
    if (memo)
        memo->node = *helper;
    return GRAFT_OK;
}

/* Waiting for the producer of the twin's first input keeps a dummy in the twin's loop frame. */
static graft_status add_dummy(graft_layout_job *job, uint32_t twin, graft_port anchor, graft_port *port,
                              graft_error *err) {
    graft_graph *graph = job->rewriter.graph;
    *port = (graft_port){0};
    graft_node_spec spec = {sizeof spec, .output_count = 1, .output_types = &job->view.table->metadata_type};
    GRAFT_TRY(graft_add_helper(job, GRAFT_DUMMY, twin, (graft_port){0}, spec, &port->node.raw, err));
    job->counts.dummies++;
    const graft_node *source = graft_node_at(graph, anchor.node.raw);
    /* Waiting for a node that is fed would run what the feed cuts off. No loop holds such a node. */
    bool cut_off = graft_site_of(&job->rewriter, anchor.node.raw)->flags & GRAFT_SITE_FED &&
                   !(source->traits & GRAFT_TRAIT_INPUT);
    if (anchor.node.raw && !cut_off && graft_runs_on_demand(graph))
        GRAFT_NEED(graft_append_input(graph, port->node.raw, graft_control_after(graph, anchor)));
    return GRAFT_OK;
}

static bool may_become(const graft_layout_job *job, uint32_t id, const graft_twin *twin) {
    const graft_node *node = graft_node_at(job->view.graph, id);
    bool follows = !twin->follows;
    for (uint32_t slot = 0; !follows && slot < node->input_count; slot++) {
        uint32_t from = graft_edges_of(job->view.graph, node)[slot].from;
        follows = graft_twin_of(&job->view, from)->outputs != 0;
    }
    return follows;
}

static bool suits_slots(const graft_layout_job *job, const graft_twin *twin) {
    const graft_match *match = &job->match;
    if (twin->aligned && match->plan.root.input_count != 2)
        return false;
    /* Rules count tensors without their metadata, as twins have them until they are wired. */
    for (uint32_t i = 1; job->view.table->slots == GRAFT_SLOTS_INTERLEAVED && i < match->rule->nodes.count;
         i++)
        if (graft_twin_of(&job->view, match->nodes[i])->reads_metadata &&
            !(graft_site_of(&job->rewriter, match->nodes[i])->flags & GRAFT_SITE_NEW_TWIN))
            return false;
    /* A fetched name that stands for several tensors needs a stub. */
    return !twin->outputs || graft_site_of(&job->rewriter, match->nodes[0])->fetched_ports < 2 ||
           match->graph->dialect.make_node || !graft_names_nodes(match->graph);
}

static graft_status choose_twin(graft_layout_job *job, uint32_t id, graft_u32_vec *twins, graft_error *err) {
    const graft_layout *table = job->view.table;
    graft_rewriter *rewriter = &job->rewriter;
    const graft_op_use *use = graft_rewriter_op_use(rewriter, id);
    GRAFT_NEED(use);
    for (uint32_t i = 0; i < use->roots.count && !graft_twin_of(&job->view, id)->reads_metadata; i++) {
        const graft_twin *twin = &table->twin_of_rule.items[use->roots.items[i]];
        if (!may_become(job, id, twin))
            continue;
        GRAFT_TRY(graft_match_rule(&job->match, &table->twin_rules.list.items[use->roots.items[i]], id));
        if (!job->match.accepted || !suits_slots(job, twin))
            continue;
        GRAFT_TRY(graft_apply_replacement(&job->match));
        graft_site_of(rewriter, id)->flags |= GRAFT_SITE_NEW_TWIN;
        job->counts.twins++;
        GRAFT_NEED(graft_layout_view_update(&job->view) &&
                   (!twin->reads_metadata || GRAFT_PUSH(&rewriter->region_arena, twins, id)));
        break;
    }
    return GRAFT_OK;
}

static graft_status add_metadata_outputs(graft_layout_job *job, uint32_t id, graft_error *err) {
    graft_graph *graph = job->rewriter.graph;
    const graft_layout *table = job->view.table;
    const graft_node *node = graft_node_at(graph, id);
    uint32_t count = graft_twin_of(&job->view, id)->outputs;
    bool open = node->traits & GRAFT_TRAIT_OPEN_OUTPUTS;
    if (open ? node->port_count > count : node->port_count != 2 * count)
        return GRAFT_FAIL_AT(graph, id, GRAFT_ERR_INVALID,
                             "it has %u outputs, but the table gives it %u and as many for metadata",
                             node->port_count, count);
    GRAFT_NEED(graft_resize_ports(graph, id, 2 * count));
    for (uint32_t index = count; index-- > 0;) {
        graft_port old = graft_port_at(id, index), data = graft_port_at(id, graft_data_slot(table, index));
        if (data.index != index) {
            GRAFT_TRY(graft_move_port_name(graph, old, data, err));
            GRAFT_TRY(graft_port_replace_uses(graph, old, data, err));
        }
        if (open) {
            GRAFT_TRY(graft_port_set_type(graph, data, graft_port_type(graph, old), err));
            GRAFT_TRY(graft_port_set_type(graph, graft_port_at(id, graft_metadata_slot(table, index, count)),
                                          table->metadata_type, err));
        }
    }
    return graft_rewriter_adopt(&job->rewriter, id, id, err);
}

static graft_status add_metadata_inputs(graft_layout_job *job, uint32_t id, graft_error *err) {
    graft_graph *graph = job->rewriter.graph;
    const graft_layout *table = job->view.table;
    uint32_t count = graft_node_at(graph, id)->input_count;
    graft_port *inputs;
    GRAFT_NEED(GRAFT_ALLOC(&job->match.scratch, inputs, 2 * (size_t)count));
    for (uint32_t index = 0; index < count; index++) {
        graft_port data = graft_edge_source(&graft_edges_of(graph, graft_node_at(graph, id))[index]);
        graft_port *metadata = &inputs[graft_metadata_slot(table, index, count)];
        inputs[graft_data_slot(table, index)] = data;
        *metadata = graft_metadata_of(&job->view, data);
        if (!metadata->node.raw)
            GRAFT_TRY(add_dummy(job, id, inputs[0], metadata, err));
    }
    return graft_node_set_inputs(graph, graft_node_id_of(id), inputs, 2 * (size_t)count, err);
}

static graft_status make_twins(graft_layout_job *job, graft_error *err) {
    graft_rewriter *rewriter = &job->rewriter;
    graft_u32_vec twins = {0};
    for (uint32_t i = 0; i < rewriter->order.count; i++) {
        const graft_node *node = graft_node_at(rewriter->graph, rewriter->order.items[i]);
        if (!node->region || graft_is_rim(node))
            continue;
        GRAFT_TRY(choose_twin(job, rewriter->order.items[i], &twins, err));
        graft_arena_release(&job->match.scratch);
    }
    GRAFT_NEED(graft_rewriter_tidy(rewriter));
    for (uint32_t i = 0; i < twins.count; i++)
        if (graft_node_at(rewriter->graph, twins.items[i])->region)
            GRAFT_TRY(add_metadata_outputs(job, twins.items[i], err));
    for (uint32_t i = 0; i < twins.count; i++) {
        if (graft_node_at(rewriter->graph, twins.items[i])->region)
            GRAFT_TRY(add_metadata_inputs(job, twins.items[i], err));
        graft_arena_release(&job->match.scratch);
    }
    return GRAFT_OK;
}

static graft_status lay_out_region(graft_layout_job *job, bool converts, graft_error *err) {
    graft_rewriter *rewriter = &job->rewriter;
    const graft_layout *table = job->view.table;
    GRAFT_NEED(graft_rewriter_use(rewriter, &table->merges, 0));
    GRAFT_TRY(graft_rewriter_settle(rewriter, err));
    job->counts.merges += rewriter->rewrites;
    GRAFT_NEED(graft_rewriter_use(rewriter, &table->twin_rules, 0) && graft_layout_view_update(&job->view));
    GRAFT_TRY(make_twins(job, err));
    GRAFT_NEED(graft_layout_view_update(&job->view));
    if (table->slots != GRAFT_SLOTS_NONE) {
        GRAFT_TRY(graft_fix_metadata(job, err));
        if (converts)
            GRAFT_TRY(graft_add_conversions(job, err));
    }
    return graft_rewriter_leave(rewriter, err);
}

/* Where a function's nodes name their inputs by each op's definition, it cannot hold an op without one. */
static bool suits_functions(const graft_graph *graph, const graft_layout *table) {
    if (!graft_calls_need_types(graph) || graph->regions.count <= GRAFT_MAIN + 1)
        return true;
    uint32_t defined = 0;
    graft_string op;
    for (size_t i = 0; (op = graft_graph_known_op(graph, i)).size; i++)
        defined += graft_symbol_find(&table->ops, op) != 0;
    return defined >= table->ops.strings.count;
}

static graft_status run_regions(graft_layout_job *job, bool converts, bool only_fix, graft_error *err) {
    graft_rewriter *rewriter = &job->rewriter;
    graft_graph *graph = rewriter->graph;
    bool skips_functions = !only_fix && !suits_functions(graph, job->view.table);
    GRAFT_NEED(graft_layout_view_update(&job->view));
    GRAFT_EACH_REGION (region, graph) {
        GRAFT_TRY(graft_check_cancel(&graph->cancel, err));
        if (rewriter->context)
            GRAFT_TRY(graft_pass_progress(rewriter->context, region, graph->regions.count, err));
        if (skips_functions && graft_region_at(graph, region)->kind == GRAFT_REGION_FUNCTION) {
            job->counts.skipped_functions++;
            continue;
        }
        if (graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN)
            continue;
        GRAFT_TRY(graft_rewriter_enter(rewriter, region, err));
        GRAFT_TRY(only_fix ? graft_fix_metadata(job, err) : lay_out_region(job, converts, err));
    }
    return GRAFT_OK;
}

typedef struct layout_run {
    graft_graph *graph;
    const graft_layout *table;
    const graft_layout_options *options;
    bool only_fix;
    graft_pass_context *context;
} layout_run;

static graft_status run_job(void *user, graft_error *err) {
    const layout_run *run = user;
    graft_graph *graph = run->graph;
    const graft_layout_options *options = run->options;
    graft_arena arena;
    graft_layout_job job = {.view = {graph, run->table, &arena}};
    graft_arena_init(&arena, graph->arena.allocator);
    graft_status status = graft_rewriter_start(&job.rewriter, graph, &arena, run->context, err);
    graft_match_init(&job.match, &job.rewriter, err);
    job.rewriter.device = run->table->device;
    job.rewriter.splits_quantized = options->split_quantized;
    if (status == GRAFT_OK)
        status = run_regions(&job, !options->skip_conversion, run->only_fix, err);
    if (status == GRAFT_OK && options->counts)
        *options->counts = job.counts;
    graft_arena_release(&job.match.scratch);
    graft_rewriter_release(&job.rewriter);
    graft_arena_release(&arena);
    return status;
}

graft_status graft_run_layout(graft_graph *graph, const graft_layout *table,
                              const graft_layout_options *options, bool only_fix, graft_pass_context *context,
                              graft_error *err) {
    layout_run run = {graph, table, options, only_fix, context};
    return only_fix ? run_job(&run, err) : graft_rewrite_for_inference(graph, run_job, &run, err);
}

static graft_status run_whole(graft_graph *graph, const graft_layout *layout,
                              const graft_layout_options *given, bool only_fix, graft_error *err) {
    GRAFT_REQUIRE(layout);
    graft_layout_options options;
    GRAFT_TRY(graft_read_options(&options, sizeof options, given, err));
    GRAFT_RETURN_ATOMIC(graph, graft_run_layout(graph, layout, &options, only_fix, NULL, err));
}

graft_status graft_layout_apply(graft_graph *graph, const graft_layout *layout,
                                const graft_layout_options *options, graft_error *err) {
    return run_whole(graph, layout, options, false, err);
}

graft_status graft_layout_fix_metadata(graft_graph *graph, const graft_layout *layout,
                                       const graft_layout_options *options, graft_error *err) {
    return run_whole(graph, layout, options, true, err);
}
