/* Cutting a graph down to what lies between some tensors. */
#include "analysis/awaited.h"
#include "analysis/branches.h"
#include "analysis/calls.h"
#include "analysis/live_nodes.h"
#include "base/arguments.h"
#include "graph/dialect_flags.h"
#include "passes/submodel/cut.h"
#include "passes/utils/dead_code.h"
#include "passes/utils/plumbing.h"
#include "passes/utils/rewiring.h"

/* An edge, and the index of the cut that it reads. */
typedef struct cut_edge {
    uint32_t edge, cut;
} cut_edge;

typedef struct extractor {
    graft_graph *graph;
    graft_arena *scratch;
    bool names_nodes;
    uint32_t arguments, results;
    graft_untyped *untyped;
    graft_shapes *shapes;
    graft_interface interface;
    graft_live_nodes live;
    GRAFT_VEC(graft_cut) cuts;
    GRAFT_VEC(cut_edge) crossings;
} extractor;

/* Shapes are inferred in between, when the cuts are still computed and not yet fed. */
static graft_status declare(graft_graph *graph, const graft_extract_options *options, graft_shapes *shapes,
                            graft_error *err) {
    GRAFT_REQUIRE_ITEMS(options->types, options->type_count);
    if (!options->output_count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "no outputs are given");
    for (size_t i = 0; i < options->type_count; i++) {
        const graft_type_hint *hint = &options->types[i];
        graft_port port;
        GRAFT_TRY(graft_find_port(graph, graft_main_region(), hint->tensor, &port, err));
        graft_type known = graft_port_type(graph, port) & ~(graft_type)GRAFT_TYPE_REF;
        if (known && known != hint->type)
            return graft_fail(err, GRAFT_ERR_INVALID, "\"%.*s\" is %s, not %s", GRAFT_FMT(hint->tensor),
                              graft_type_name(known), graft_type_name(hint->type));
        if (!known)
            GRAFT_TRY(graft_port_set_type(graph, port, hint->type, err));
    }
    GRAFT_NEED(graft_write_declared(graph, NULL));
    if (options->input_count || graft_describes_values(graph))
        GRAFT_TRY(graft_shapes_update(shapes, err));
    graft_signature signature = {sizeof signature, options->inputs, options->input_count, options->outputs,
                                 options->output_count};
    return graft_graph_declare(graph, &signature, err);
}

static graft_status add_cut(extractor *x, graft_port port, graft_error *err) {
    const graft_node *node = graft_node_at(x->graph, port.node.raw);
    if (port.index == GRAFT_WHOLE_NODE)
        return GRAFT_FAIL_AT(x->graph, port.node.raw, GRAFT_ERR_NOT_FOUND,
                             "it has no such output that is read");
    if (graft_is_cut(&x->live, port))
        return GRAFT_OK;
    /* A placeholder is what it would be replaced by. */
    if (graft_is_required_input(node) && !node->control_count)
        return graft_mark_live(&x->live, port.node.raw) ? GRAFT_OK : graft_no_memory(err);
    GRAFT_NEED(graft_live_nodes_cut(&x->live, port) && GRAFT_RESERVE(x->scratch, &x->cuts, 1));
    return graft_describe_cut(x->shapes, port, x->scratch, x->untyped, &x->cuts.items[x->cuts.count++], err);
}

static bool is_needed(const extractor *x, uint32_t node) {
    return x->live.marks[node] & GRAFT_LIVE;
}

static graft_status mark_needed(extractor *x, bool whole, graft_error *err) {
    const graft_graph *graph = x->graph;
    for (uint32_t i = 0; i < x->interface.feeds.count; i++)
        GRAFT_TRY(add_cut(x, x->interface.feeds.items[i].port, err));
    GRAFT_TRY(graft_keep_awaited_effects(&x->live, &x->interface, err));
    for (uint32_t i = 0; i < x->interface.fetches.count; i++) {
        graft_port port = x->interface.fetches.items[i].port;
        if (!x->names_nodes && port.index == GRAFT_WHOLE_NODE)
            return GRAFT_FAIL_AT(graph, port.node.raw, GRAFT_ERR_NOT_FOUND, "it has no output");
        GRAFT_NEED(graft_is_cut(&x->live, port) || graft_mark_live(&x->live, port.node.raw));
    }
    if (!whole || graft_runs_on_demand(graph))
        return GRAFT_OK;
    graft_call_graph calls;
    GRAFT_TRY(graft_call_graph_of(graph, x->scratch, &calls, err));
    GRAFT_EACH_NODE (node, graph, GRAFT_MAIN)
        GRAFT_NEED(!(graft_deep_traits(graph, &calls, node) & GRAFT_EFFECT_TRAITS) ||
                   graft_mark_live(&x->live, node));
    return GRAFT_OK;
}

/* A whole model keeps the nodes that others are tied to. A part that would lose one is refused. */
static graft_status respect_ties(extractor *x, bool whole, graft_error *err) {
    graft_ties ties = {0};
    GRAFT_TRY(graft_list_ties(x->graph, x->scratch, &ties, err));
    GRAFT_NEED(!whole || graft_mark_tied_live(&x->live, &ties));
    for (const graft_tie *tie = ties.items; ties.count && tie < ties.items + ties.count; tie++) {
        uint32_t kept = is_needed(x, tie->first) ? tie->first : tie->second,
                 lost = kept == tie->first ? tie->second : tie->first;
        graft_string name = graft_node_label(x->graph, graft_node_id_of(lost));
        if (is_needed(x, kept) && !is_needed(x, lost))
            return GRAFT_FAIL_AT(
                x->graph, kept, GRAFT_ERR_UNSUPPORTED,
                "it shares a compiled context with \"%.*s\", so a part must have both or neither",
                GRAFT_FMT(name));
    }
    return GRAFT_OK;
}

static bool argument_is_needed(const extractor *x, graft_port argument) {
    GRAFT_EACH_READER (edge, x->graph, argument)
        if (is_needed(x, x->graph->edges.items[edge].to))
            return true;
    return false;
}

static graft_status note_missing(extractor *x, graft_port port, size_t *count, graft_error *err) {
    graft_string name = graft_port_label(x->graph, port, x->scratch);
    if (!(*count)++)
        graft_fail(err, GRAFT_ERR_NOT_FOUND, "the inputs do not suffice: the outputs also need");
    graft_error_append(err, "%s \"%.*s\"", *count > 1 ? "," : "", GRAFT_FMT(name));
    return GRAFT_ERR_NOT_FOUND;
}

/* The model's own inputs that are needed but not given either join the others, or are an error. */
static graft_status settle_model_inputs(extractor *x, bool may_add, graft_error *err) {
    const graft_graph *graph = x->graph;
    graft_status status = GRAFT_OK;
    size_t missing = 0;
    bool *is_output;
    uint32_t count = graft_node_at(graph, x->arguments)->port_count;
    GRAFT_NEED(GRAFT_ZEROED(x->scratch, is_output, count));
    for (uint32_t i = 0; i < x->interface.fetches.count; i++)
        if (x->interface.fetches.items[i].port.node.raw == x->arguments)
            is_output[x->interface.fetches.items[i].port.index] = true;
    for (graft_port port = graft_port_at(x->arguments, 0); port.index < count; port.index++) {
        if (graft_is_cut(&x->live, port) || !(is_output[port.index] || argument_is_needed(x, port)))
            continue;
        if (may_add)
            GRAFT_TRY(add_cut(x, port, err));
        else
            status = note_missing(x, port, &missing, err);
    }
    if (!may_add) {
        GRAFT_EACH_NODE (id, graph, GRAFT_MAIN) {
            const graft_node *node = graft_node_at(graph, id);
            if (is_needed(x, id) && graft_is_required_input(node) &&
                !(graft_marks_of(&x->interface, node) & GRAFT_FED))
                status = note_missing(x, graft_port_at(id, 0), &missing, err);
        }
    }
    return status;
}

/* A loop's body can be taken out on its own, but not with a part of the loop around it. */
static graft_status check_loops(const extractor *x, graft_error *err) {
    const graft_graph *graph = x->graph;
    graft_branches branches;
    uint32_t traits = 0;
    GRAFT_EACH_NODE (node, graph, GRAFT_MAIN)
        traits |= is_needed(x, node) ? graft_node_at(graph, node)->traits : 0;
    if (!(traits & (GRAFT_TRAIT_ENTER | GRAFT_TRAIT_EXIT | GRAFT_TRAIT_NEXT_ITERATION)))
        return GRAFT_OK;
    GRAFT_TRY(graft_branches_of(graph, GRAFT_MAIN, x->scratch, &branches, err));
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN) {
        const graft_node *node = graft_node_at(graph, id);
        if (graft_marks_of(&x->interface, node) && graft_is_in_loop(&branches, node))
            return GRAFT_FAIL_AT(graph, id, GRAFT_ERR_UNSUPPORTED,
                                 "it is inside a loop, and a loop cannot be cut");
    }
    return GRAFT_OK;
}

/* Leaves out the cuts that need no new input, and puts those of one node together if that matters. */
static bool arrange_cuts(extractor *x) {
    uint64_t *keys;
    graft_cut *sorted;
    uint32_t count = 0;
    if (!x->names_nodes)
        return true;
    if (!GRAFT_ALLOC(x->scratch, keys, 2 * (size_t)x->cuts.count) ||
        !GRAFT_ALLOC(x->scratch, sorted, x->cuts.count))
        return false;
    for (uint32_t i = 0; i < x->cuts.count; i++) {
        graft_port port = x->cuts.items[i].port;
        const graft_node *node = graft_node_at(x->graph, port.node.raw);
        /* If another of its outputs is fetched, the node must keep its name, and is simply fed. */
        if (graft_is_rim(node) || !is_needed(x, port.node.raw) ||
            !(graft_marks_of(&x->interface, node) & GRAFT_FETCHED))
            keys[count++] = (uint64_t)(node->first_port + port.index) << 32 | i;
    }
    graft_sort_keys(keys, count, keys + count);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = x->cuts.items[(uint32_t)keys[i]];
    x->cuts.items = sorted;
    x->cuts.count = x->cuts.capacity = count;
    return true;
}

static graft_status detach_readers(extractor *x, uint32_t index, graft_u32_vec *untidy, graft_error *err) {
    graft_graph *graph = x->graph;
    graft_port port = x->cuts.items[index].port;
    GRAFT_EACH_READER (edge, graph, port) {
        uint32_t reader = graph->edges.items[edge].to;
        if (!is_needed(x, reader))
            continue;
        if (graft_port_record_of(graph, port)->type & GRAFT_TYPE_REF &&
            graft_node_at(graph, reader)->traits & GRAFT_TRAIT_STATEFUL)
            return GRAFT_FAIL_AT(graph, reader, GRAFT_ERR_UNSUPPORTED,
                                 "it needs \"%.*s\" as a ref, which cannot be fed",
                                 GRAFT_FMT(x->cuts.items[index].node_name));
        GRAFT_NEED(GRAFT_PUSH(x->scratch, &x->crossings, (cut_edge){edge, index}) &&
                   graft_write_edge(graph, edge, 0, 0));
    }
    /* What is given is there from the start, so nothing has to wait for it. */
    GRAFT_NEED(is_needed(x, port.node.raw) ||
               graft_hand_over_waiters(graph, port.node.raw, 0, x->scratch, untidy));
    return GRAFT_OK;
}

/* A producer that stays for its other outputs gives up the name that the input takes. */
static graft_status free_name(extractor *x, const graft_cut *cut, graft_error *err) {
    graft_graph *graph = x->graph;
    uint32_t counter = 0;
    if (!graft_node_exists(graph, cut->port.node) || cut->port.node.raw == x->arguments ||
        !graft_string_equal(graft_node_name(graph, cut->port.node), cut->node_name))
        return GRAFT_OK;
    graft_string name = graft_scoped_name(graph, GRAFT_MAIN, x->names_nodes ? cut->node_name : cut->info.name,
                                          GRAFT_S("computed"), &counter, x->scratch);
    GRAFT_NEED(name.data);
    return x->names_nodes ? graft_node_rename(graph, cut->port.node, name, err)
                          : graft_port_rename(graph, cut->port, name, err);
}

static graft_status connect_outputs(extractor *x, graft_error *err) {
    graft_graph *graph = x->graph;
    const graft_signature *signature = &graph->declared->signature;
    GRAFT_NEED(graft_resize_inputs(graph, x->results, (uint32_t)signature->output_count, 0));
    for (uint32_t i = 0; i < signature->output_count; i++) {
        graft_port port;
        GRAFT_TRY(graft_find_port(graph, graft_main_region(), signature->outputs[i], &port, err));
        GRAFT_NEED(graft_connect(graph, x->results, i, port));
    }
    return GRAFT_OK;
}

static graft_status rebuild(extractor *x, graft_error *err) {
    graft_graph *graph = x->graph;
    graft_u32_vec untidy = {0};
    graft_port *inputs;
    size_t removed = 0;
    GRAFT_NEED(arrange_cuts(x) && GRAFT_ALLOC(x->scratch, inputs, x->cuts.count) &&
               graft_resize_inputs(graph, x->results, 0, 0));
    for (uint32_t i = 0; i < x->cuts.count; i++)
        GRAFT_TRY(detach_readers(x, i, &untidy, err));
    GRAFT_NEED(graft_tidy_all(graph, &untidy, x->scratch) &&
               graft_erase_dead_nodes(graph, &x->live, GRAFT_MAIN, &removed) &&
               graft_resize_ports(graph, x->arguments, 0));
    for (uint32_t i = 0; i < x->cuts.count; i++)
        GRAFT_TRY(free_name(x, &x->cuts.items[i], err));
    GRAFT_TRY(graft_add_inputs(graph, x->shapes, x->cuts.items, x->cuts.count, x->scratch, inputs, err));
    for (uint32_t i = 0; i < x->crossings.count; i++) {
        cut_edge crossing = x->crossings.items[i];
        GRAFT_NEED(graft_write_edge(graph, crossing.edge, inputs[crossing.cut].node.raw,
                                    inputs[crossing.cut].index));
    }
    if (!x->names_nodes)
        GRAFT_TRY(connect_outputs(x, err));
    else if (x->cuts.count)
        GRAFT_TRY(graft_region_sort(graph, graft_main_region(), NULL, 0, err));
    return graft_erase_unused_functions(graph, false, x->scratch, &removed, err);
}

/* A shape that the file states may be stale, which does no harm until a runtime checks an input against it.
 */
static graft_status describe_interface(extractor *x, graft_error *err) {
    const graft_interface *interface = &x->interface;
    bool *wanted;
    GRAFT_NEED(GRAFT_ZEROED(x->scratch, wanted, x->graph->ports.count));
    for (uint32_t i = 0; i < interface->feeds.count + interface->fetches.count; i++) {
        graft_port port = i < interface->feeds.count
                              ? interface->feeds.items[i].port
                              : interface->fetches.items[i - interface->feeds.count].port;
        GRAFT_TRY(graft_name_end(x->graph, port, x->scratch, err));
        if (port.index != GRAFT_WHOLE_NODE)
            wanted[graft_port_number(x->graph, port)] = true;
    }
    return graft_write_main_shapes(x->graph, x->shapes, wanted, err);
}

graft_status graft_cut_down(graft_graph *graph, const graft_extract_options *options, bool whole,
                            graft_shapes *shapes, graft_arena *scratch, graft_untyped *untyped,
                            graft_error *err) {
    extractor x = {graph,
                   scratch,
                   graft_names_nodes(graph),
                   graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_ARGUMENTS),
                   graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_RESULTS),
                   untyped,
                   shapes};
    GRAFT_TRY(declare(graph, options, shapes, err));
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, scratch, &x.interface, err));
    if (graft_describes_values(graph))
        GRAFT_TRY(describe_interface(&x, err));
    GRAFT_NEED(graft_live_nodes_init(&x.live, graph, scratch));
    GRAFT_TRY(mark_needed(&x, whole, err));
    GRAFT_TRY(respect_ties(&x, whole, err));
    GRAFT_TRY(check_loops(&x, err));
    GRAFT_TRY(settle_model_inputs(&x, whole || !options->input_count, err));
    GRAFT_NEED(graft_write_region_state(graph, GRAFT_MAIN,
                                        graft_region_at(graph, GRAFT_MAIN)->state | GRAFT_REGION_CUT));
    return rebuild(&x, err);
}

graft_status graft_extract(graft_graph *graph, const graft_extract_options *options, graft_error *err) {
    GRAFT_REQUIRE(graph);
    graft_extract_options own;
    GRAFT_TRY(graft_read_options(&own, sizeof own, options, err));
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_transaction transaction = graft_begin_job(graph);
    graft_untyped untyped = {0};
    graft_shapes shapes;
    graft_shapes_init(&shapes, graph, false);
    graft_status status = graft_cut_down(graph, &own, false, &shapes, &scratch, &untyped, err);
    if (status == GRAFT_OK)
        status = graft_check_untyped(&untyped, own.more_untyped, own.user, err);
    graft_shapes_release(&shapes);
    graft_arena_release(&scratch);
    return graft_graph_end(graph, transaction, status);
}
