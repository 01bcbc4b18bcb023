/* Splitting by a plan: which nodes each stage has, and what it takes and gives. */
#include "analysis/branches.h"
#include "base/arguments.h"
#include "base/keys.h"
#include "graph/dialect_flags.h"
#include "passes/submodel/splitter.h"
#include "passes/utils/plumbing.h"
#include "segment/plan.h"

typedef GRAFT_VEC(graft_string) name_list;

/* Whether each stage that reads it gets the node itself, as with weights and placeholders. */
static bool is_carried(const graft_node *node) {
    return node->traits & (GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_INPUT) && !graft_edge_count(node) &&
           node->port_count == 1;
}

static bool add_name(graft_splitter *s, name_list *names, graft_port port) {
    if (graft_name_end(s->graph, port, s->scratch, NULL) != GRAFT_OK)
        return false;
    graft_string name = graft_tensor_name(s->graph, port, s->scratch);
    return name.data && GRAFT_PUSH(s->scratch, names, name);
}

/* add_name, for an input or an output of the stage. */
static graft_status add_tensor(graft_splitter *s, graft_split_stage *st, name_list *names, graft_port port,
                               graft_error *err) {
    GRAFT_NEED(add_name(s, names, port));
    graft_stage_tensor tensor = {names->items[names->count - 1]};
    if (port.index >= graft_node_at(s->graph, port.node.raw)->port_count)
        return GRAFT_OK;
    GRAFT_TRY(
        graft_describe_fact(&s->shapes, graft_fact_of(&s->shapes, port), s->scratch, &tensor.inferred, err));
    GRAFT_NEED(GRAFT_PUSH(s->scratch, &st->tensors, tensor));
    st->view.tensors = st->tensors.items;
    st->view.tensor_count = st->tensors.count;
    return GRAFT_OK;
}

static bool add_fetched(graft_splitter *s, const graft_branches *branches, graft_exposed fetch,
                        name_list *outputs) {
    const graft_node *node = graft_node_at(s->graph, fetch.port.node.raw);
    if (fetch.port.index != GRAFT_WHOLE_NODE || fetch.signature)
        return add_name(s, outputs, fetch.port);
    /* A sink that cannot be fetched in every run is no output. */
    bool added = true, skipped = graft_is_conditional(branches, node) || graft_is_required_input(node);
    for (uint32_t index = 0; added && !skipped && index < GRAFT_MAX(node->port_count, 1u); index++)
        added = add_name(s, outputs, graft_output_of(fetch.port.node, index));
    return added;
}

/* Cuts the graph down to what its outputs need, and makes declared inner inputs real ones. */
static graft_status keep_needed(graft_splitter *s, graft_error *err) {
    graft_graph *graph = s->graph;
    graft_interface old;
    graft_branches branches;
    name_list inputs = {0}, outputs = {0};
    GRAFT_TRY(graft_interface_of(graph, GRAFT_MAIN, s->scratch, &old, err));
    GRAFT_TRY(graft_branches_of(graph, GRAFT_MAIN, s->scratch, &branches, err));
    graft_node_id results = graft_region_results(graph, graft_main_region());
    for (size_t slot = 0; !old.signature_count && slot < graft_node_input_count(graph, results); slot++)
        GRAFT_NEED(add_name(s, &outputs, graft_node_input(graph, results, slot)));
    for (uint32_t i = 0; i < old.fetches.count; i++)
        GRAFT_NEED((old.signature_count && !old.fetches.items[i].signature) ||
                   add_fetched(s, &branches, old.fetches.items[i], &outputs));
    for (uint32_t i = 0; i < old.feeds.count; i++)
        GRAFT_NEED(add_name(s, &inputs, old.feeds.items[i].port));
    if (!outputs.count)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "the model has no outputs; declare some");
    graft_extract_options options = {sizeof options, inputs.items,     inputs.count,         outputs.items,
                                     outputs.count,  s->options.types, s->options.type_count};
    s->first_new = graph->nodes.count;
    s->ends_at_sinks = !old.signature_count && graft_names_nodes(graph);
    GRAFT_TRY(graft_cut_down(graph, &options, true, &s->shapes, s->scratch, &s->untyped, err));
    GRAFT_TRY(graft_shapes_update(&s->shapes, err));
    return graft_interface_of(graph, GRAFT_MAIN, s->scratch, &s->interface, err);
}

static bool takes_part(const graft_splitter *s, uint32_t id) {
    const graft_node *node = graft_node_at(s->graph, id);
    bool is_fetched = graft_marks_of(&s->interface, node) & GRAFT_FETCHED;
    return id < s->first_new && (!is_carried(node) || (is_fetched && !graft_is_required_input(node)));
}

static bool group_by_stage(graft_splitter *s) {
    const graft_u32_vec stored = graft_region_at(s->graph, GRAFT_MAIN)->order;
    const graft_calls *calls = &s->calls.calls;
    uint32_t *keys, count = s->staging.count + 1;
    graft_node_id *nodes;
    graft_groups places;
    if (!GRAFT_ALLOC(s->scratch, keys, GRAFT_MAX(stored.count, calls->count)) ||
        !GRAFT_ALLOC(s->scratch, nodes, stored.count) || !GRAFT_ZEROED(s->scratch, s->stages, count))
        return false;
    for (uint32_t position = 0; position < stored.count; position++)
        keys[position] = s->staging.stage_of[stored.items[position]];
    if (!graft_group_by(s->scratch, keys, stored.count, count, &places))
        return false;
    for (uint32_t at = 0; at < stored.count; at++)
        nodes[at].raw = stored.items[places.items[at]];
    for (uint32_t number = 1; number < count; number++)
        s->stages[number] = (graft_split_stage){{.segment = s->staging.segment_of[number]},
                                                nodes + places.first[number],
                                                places.first[number + 1] - places.first[number]};
    for (uint32_t i = 0; i < calls->count; i++)
        keys[i] = s->staging.stage_of[calls->items[i].node];
    return graft_group_by(s->scratch, keys, calls->count, count, &s->calls_by_stage);
}

static bool add_output(graft_splitter *s, graft_port port) {
    graft_split_stage *owner = &s->stages[s->staging.stage_of[port.node.raw]];
    return owner == s->stages || GRAFT_INTERN_KEY(s->scratch, &owner->outputs, port);
}

/* Stages run in turn, so a control edge between two only means that its source has to be run. */
static bool add_awaited(graft_splitter *s, uint32_t node) {
    bool is_awaited = false;
    GRAFT_EACH_WAITER (edge, s->graph, node)
        is_awaited |= s->staging.stage_of[s->graph->edges.items[edge].to] != s->staging.stage_of[node];
    const graft_tuples *outputs = &s->stages[s->staging.stage_of[node]].outputs;
    return !is_awaited || GRAFT_FIND_KEY(outputs, (graft_port){{node}}) ||
           add_output(s, graft_port_at(node, GRAFT_WHOLE_NODE));
}

static graft_status describe_inputs(graft_splitter *s, graft_split_stage *st, name_list inputs,
                                    graft_error *err) {
    const graft_graph *graph = s->graph;
    name_list optional = {0};
    GRAFT_NEED(GRAFT_ALLOC(s->scratch, st->cuts, st->boundary.input_count));
    for (const graft_port *port = st->boundary.inputs; port < st->boundary.inputs + st->boundary.input_count;
         port++) {
        const graft_node *node = graft_node_at(graph, port->node.raw);
        if (!is_carried(node))
            GRAFT_TRY(graft_describe_cut(&s->shapes, *port, s->scratch, &s->untyped,
                                         &st->cuts[st->cut_count++], err));
        if (!is_carried(node) || node->traits & GRAFT_TRAIT_INPUT)
            GRAFT_TRY(add_tensor(
                s, st, is_carried(node) && !graft_is_required_input(node) ? &optional : &inputs, *port, err));
    }
    for (const graft_node_id *member = st->nodes; member < st->nodes + st->node_count; member++) {
        const graft_node *node = graft_node_at(graph, member->raw);
        if (node->traits & GRAFT_TRAIT_INPUT && !(graft_marks_of(&s->interface, node) & GRAFT_FED))
            GRAFT_TRY(add_tensor(s, st, graft_is_required_input(node) ? &inputs : &optional,
                                 graft_output_of(*member, 0), err));
    }
    st->view.inputs = inputs.items;
    st->view.input_count = inputs.count;
    st->view.optional_inputs = optional.items;
    st->view.optional_input_count = optional.count;
    return GRAFT_OK;
}

static graft_status describe_outputs(graft_splitter *s, graft_split_stage *st, graft_error *err) {
    name_list names = {0};
    bool added = true;
    for (uint32_t i = 0; added && i < st->boundary.output_count; i++)
        added = add_output(s, st->boundary.outputs[i]);
    for (uint32_t i = 0; i < st->node_count; i++)
        st->has_effects |=
            (graft_deep_traits(s->graph, &s->calls, st->nodes[i].raw) & GRAFT_EFFECT_TRAITS) != 0;
    for (uint32_t i = 0; added && st->has_effects && graft_names_nodes(s->graph) && i < st->node_count; i++)
        added = add_awaited(s, st->nodes[i].raw);
    GRAFT_NEED(added);
    for (uint32_t i = 0; i < st->outputs.list.count; i++)
        GRAFT_TRY(add_tensor(s, st, &names,
                             graft_port_at(st->outputs.list.items[i].a, st->outputs.list.items[i].b), err));
    st->view.outputs = names.items;
    st->view.output_count = names.count;
    return GRAFT_OK;
}

/* Each tensor that crosses is described where it is made, and the stages that read it copy that. */
static graft_status describe_crossings(graft_splitter *s, graft_error *err) {
    bool *wanted;
    GRAFT_NEED(GRAFT_ZEROED(s->scratch, wanted, s->graph->ports.count));
    for (const graft_split_stage *st = s->stages + 1; st <= s->stages + s->staging.count; st++)
        for (uint32_t i = 0; i < st->boundary.output_count; i++)
            wanted[graft_port_record_of(s->graph, st->boundary.outputs[i]) - s->graph->ports.items] = true;
    return graft_write_main_shapes(s->graph, &s->shapes, wanted, err);
}

static graft_status describe_stages(graft_splitter *s, graft_error *err) {
    graft_boundaries boundaries;
    name_list *fed; /* By stage: outputs of its own nodes that callers feed. */
    GRAFT_NEED(group_by_stage(s) && graft_boundaries_init(&boundaries, s->graph, s->scratch) &&
               GRAFT_ZEROED(s->scratch, fed, s->staging.count + 1));
    boundaries.set_of = s->staging.stage_of;
    for (uint32_t i = 0; i < s->interface.fetches.count; i++) {
        graft_port port = s->interface.fetches.items[i].port;
        /* A variant cannot be fetched, so a sink that gives one is only run. */
        if (s->ends_at_sinks && graft_port_type(s->graph, port) == GRAFT_TYPE_VARIANT)
            port.index = GRAFT_WHOLE_NODE;
        GRAFT_NEED(add_output(s, port));
    }
    for (uint32_t i = 0; i < s->interface.feeds.count; i++) {
        graft_port port = s->interface.feeds.items[i].port;
        uint32_t number = s->staging.stage_of[port.node.raw];
        GRAFT_TRY(add_tensor(s, &s->stages[number], &fed[number], port, err));
    }
    for (uint32_t number = 1; number <= s->staging.count; number++) {
        graft_split_stage *st = &s->stages[number];
        GRAFT_TRY(graft_boundary_of(&boundaries, st->nodes, st->node_count, s->scratch, &st->boundary, err));
    }
    if (graft_describes_values(s->graph))
        GRAFT_TRY(describe_crossings(s, err));
    for (uint32_t number = 1; number <= s->staging.count; number++) {
        GRAFT_TRY(describe_inputs(s, &s->stages[number], fed[number], err));
        GRAFT_TRY(describe_outputs(s, &s->stages[number], err));
        /* Those of the plan have no call yet. */
        graft_stage *view = &s->stages[number].view;
        GRAFT_NEED(
            !view->segment || !view->segment->call.raw ||
            graft_name_ranges(s->graph, (const graft_earlier_segment *)view->segment, s->scratch, view));
    }
    return GRAFT_OK;
}

static graft_status list_segments(graft_splitter *s, graft_error *err) {
    GRAFT_TRY(graft_expand_earlier(s->graph, s->scratch, &s->earlier, err));
    for (uint32_t i = 0; i < s->earlier.count; i++)
        GRAFT_NEED(GRAFT_PUSH(s->scratch, &s->staging.segments, &s->earlier.items[i].view));
    for (size_t i = 0; i < graft_plan_segment_count(s->plan); i++)
        GRAFT_NEED(GRAFT_PUSH(s->scratch, &s->staging.segments, graft_plan_segment(s->plan, i)));
    return GRAFT_OK;
}

static graft_status split(graft_splitter *s, graft_error *err) {
    graft_graph *graph = s->graph;
    GRAFT_TRY(list_segments(s, err));
    GRAFT_TRY(keep_needed(s, err));
    GRAFT_TRY(graft_call_graph_of(graph, s->scratch, &s->calls, err));
    GRAFT_NEED(GRAFT_ZEROED(s->scratch, s->staging.stage_of, graph->nodes.count));
    GRAFT_EACH_NODE (node, graph, GRAFT_MAIN)
        s->staging.stage_of[node] = takes_part(s, node);
    GRAFT_TRY(graft_assign_stages(graph, &s->calls, s->scratch, &s->staging, err));
    GRAFT_TRY(describe_stages(s, err));
    GRAFT_TRY(graft_check_untyped(&s->untyped, s->options.more_untyped, s->options.user, err));
    for (uint32_t i = 0; s->options.kept_on_host && i < s->staging.segments.count; i++) {
        const graft_segment *segment = s->staging.segments.items[i];
        if (s->staging.is_dissolved[i] ||
            (segment->region.raw != GRAFT_MAIN && graft_region_kind_of(graph, segment->region)))
            s->options.kept_on_host(s->options.user, segment);
        GRAFT_TRY(graft_check_cancel(&graph->cancel, err));
    }
    return graft_show_stages(s, err);
}

graft_status graft_split(graft_graph *graph, const graft_plan *plan, const graft_split_options *options,
                         graft_error *err) {
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE(plan);
    graft_arena scratch;
    graft_splitter s = {graph, plan, .scratch = &scratch};
    GRAFT_TRY(graft_read_options(&s.options, sizeof s.options, options, err));
    if (!s.options.stage)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "splitting needs a callback for the stages");
    if (plan->graph != graph || plan->applied_count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "splitting needs a plan of this graph that has not been applied");
    if (plan->version != graph->version)
        return graft_report_stale_plan(err);
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_transaction transaction = graft_begin_job(graph);
    graft_shapes_init(&s.shapes, graph, false);
    graft_status status = split(&s, err);
    graft_shapes_release(&s.shapes);
    graft_graph_end(graph, transaction, GRAFT_ERR_CANCELLED);
    graft_arena_release(&scratch);
    return status;
}
