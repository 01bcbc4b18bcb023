/* Applying a plan: each segment's nodes move into a function, and a call takes their place.
 *
 * A segment is rewired from the edges as they are at that moment, so it does not matter which of its
 * neighbours have already become calls. */
#include "base/arguments.h"
#include "base/sort.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "passes/partition/engine.h"
#include "passes/partition/wide_waiters.h"
#include "segment/plan.h"

typedef struct applier {
    graft_graph *graph;
    graft_plan *plan;
    graft_arena *scratch;      /* For the whole run. */
    graft_arena *step_scratch; /* For one segment. */
    graft_u32_vec untidy;      /* Nodes that may now wait for something twice. */
} applier;

/* The functions of all segments are made at once, out of sight, so that their order is always the same. */
static bool reserve_functions(graft_graph *graph, graft_plan *plan) {
    for (uint32_t i = 0; i < plan->segments.count; i++) {
        graft_planned_segment *segment = &plan->segments.items[i];
        graft_region fields = {graft_str(segment->view.name), .kind = GRAFT_REGION_FUNCTION,
                               .origin = segment->view.region.raw};
        if (!graft_string_keep(&graph->arena, &fields.name) ||
            !(segment->function = graft_new_region(graph, fields)))
            return false;
    }
    return true;
}

static bool move_members(graft_graph *graph, const graft_planned_segment *segment) {
    const graft_segment *view = &segment->view;
    graft_u32_vec order;
    if (!graft_new_order(graph, segment->function, view->copy_count + view->node_count, &order))
        return false;
    for (size_t i = 0; i < view->copy_count; i++)
        order.items[order.count++] = 0;
    const uint32_t *stored = graft_region_at(graph, view->region.raw)->order.items;
    size_t fetched = 0;
    for (size_t i = 0; i < view->node_count; i++) {
        for (; fetched < GRAFT_MIN(i + 16, view->node_count); fetched++)
            GRAFT_PREFETCH(&stored[graft_node_at(graph, view->nodes[fetched].raw)->position]);
        order.items[order.count++] = view->nodes[i].raw;
        if (!graft_write_place(graph, view->region.raw, graft_node_at(graph, view->nodes[i].raw)->position,
                               0))
            return false;
    }
    uint32_t state = graft_region_at(graph, segment->function)->state;
    return graft_write_region_state(graph, segment->function, state | GRAFT_REGION_LIVE) &&
           graft_write_order(graph, segment->function, order);
}

/* A captured value may share its name with another, or with one of the body's own. It then goes without. */
static bool describe_argument(graft_graph *graph, graft_port argument, graft_port input) {
    const graft_node *from = graft_node_at(graph, input.node.raw);
    graft_string name = from->position == GRAFT_AT_CAPTURES
                            ? graft_info_of(graph, graft_follow_captures(graph, input))->name
                            : (graft_string){0};
    bool is_taken =
        name.size &&
        (graft_lookup_port(graph, from->region, name).node.raw ||
         graft_lookup_port(graph, graft_node_at(graph, argument.node.raw)->region, name).node.raw);
    return is_taken ? graft_write_port(graph, argument, graft_port_record_of(graph, input)->type, 0)
                    : graft_inherit_port(graph, argument, input);
}

/* Points the edges that come in at arguments and copies, and notes what the call has to read. */
static bool connect_inputs(applier *a, const graft_planned_segment *segment, graft_port *inputs) {
    graft_graph *graph = a->graph;
    const graft_boundary *boundary = &segment->boundary;
    uint32_t arguments = graft_node_in_place(graph, segment->function, GRAFT_AT_ARGUMENTS);
    for (uint32_t i = 0; i < boundary->copy_count; i++) {
        uint32_t original = boundary->copies[i].raw;
        uint32_t copy = graft_copy_node(graph, original, segment->function, GRAFT_AT_FIRST + i,
                                        graft_name_of(graft_node_at(graph, original)));
        if (!copy || !graft_inherit_port(graph, graft_port_at(copy, 0), graft_port_at(original, 0)))
            return false;
    }
    if (!graft_resize_ports(graph, arguments, boundary->input_count))
        return false;
    for (const graft_crossing *crossing = boundary->crossings;
         crossing < boundary->crossings + boundary->crossing_count; crossing++) {
        graft_source source = {arguments, crossing->source};
        if (crossing->source < boundary->input_count)
            inputs[crossing->source] = graft_edge_source(&graph->edges.items[crossing->edge]);
        else
            source = (graft_source){graft_node_in_place(
                graph, segment->function, GRAFT_AT_FIRST + crossing->source - boundary->input_count)};
        if (!graft_write_edge(graph, crossing->edge, source.from, source.port))
            return false;
    }
    for (uint32_t i = 0; i < boundary->input_count; i++)
        if (!describe_argument(graph, graft_port_at(arguments, i), inputs[i]))
            return false;
    return true;
}

static bool connect_results(graft_graph *graph, const graft_planned_segment *segment) {
    uint32_t results = graft_node_in_place(graph, segment->function, GRAFT_AT_RESULTS);
    bool connected = graft_resize_inputs(graph, results, segment->boundary.output_count, 0);
    for (uint32_t i = 0; connected && i < segment->boundary.output_count; i++)
        connected = graft_connect(graph, results, i, segment->boundary.outputs[i]);
    return connected;
}

/* `spec` has the name, the inputs and the outputs. */
static graft_status add_marked_node(applier *a, const graft_planned_segment *segment, graft_role role,
                                    uint32_t position, graft_node_spec spec, uint32_t *node,
                                    graft_error *err) {
    static const char *const plain_ops[] = {[GRAFT_ROLE_CALL] = "graft.call",
                                            [GRAFT_ROLE_STUB] = "graft.stub",
                                            [GRAFT_ROLE_RELAY] = "graft.relay"};
    graft_graph *graph = a->graph;
    graft_node_request request = {
        role, graft_str(segment->view.backend), {segment->function}, segment->stateful};
    graft_string function = graft_str(segment->view.name);
    graft_attr callee = graft_attr_of("function", GRAFT_ATTR_FUNCTION, &function);
    spec.device = graft_node_device(graph, segment->view.nodes[0]);
    if (graph->dialect.make_node) {
        GRAFT_TRY(
            graph->dialect.make_node(graph->dialect_state, graph, &request, a->step_scratch, &spec, err));
    } else {
        spec.op = graft_str(plain_ops[role]);
        spec.attrs = &callee;
        spec.attr_count = role == GRAFT_ROLE_CALL;
    }
    uint32_t traits = GRAFT_TRAIT_MARKED;
    if (role == GRAFT_ROLE_CALL)
        traits |= GRAFT_TRAIT_CALL | (segment->stateful ? GRAFT_TRAIT_STATEFUL : 0);
    return graft_add_node(graph, segment->view.region.raw, position, &spec, traits, node, err);
}

static bool is_outside(const graft_graph *graph, uint32_t node, const graft_planned_segment *segment) {
    return graft_node_at(graph, node)->region != segment->function;
}

/* An output leads to its first reader's edge, and that to the reader, so each is asked for a step ahead. */
GRAFT_INLINE void prefetch_readers(const graft_graph *graph, const graft_boundary *boundary,
                                   uint32_t output) {
    enum { AHEAD = 6 };
    if (output + 2 * AHEAD >= boundary->output_count)
        return;
    const graft_edge *edges = graph->edges.items;
    const graft_port *outputs = boundary->outputs + output;
    /* The first reader is the function's own result. */
    GRAFT_PREFETCH(&edges[edges[graft_port_record_of(graph, outputs[2 * AHEAD])->first_reader].next]);
    const graft_edge *soon = &edges[edges[graft_port_record_of(graph, outputs[AHEAD])->first_reader].next];
    GRAFT_PREFETCH(graft_node_at(graph, soon->to));
    GRAFT_PREFETCH(&edges[soon->next]);
}

static bool redirect_readers(graft_graph *graph, const graft_planned_segment *segment) {
    for (uint32_t i = 0; i < segment->boundary.output_count; i++) {
        graft_port output = segment->boundary.outputs[i];
        prefetch_readers(graph, &segment->boundary, i);
        if (!graft_inherit_port(graph, graft_output_of(segment->view.call, i), output))
            return false;
        GRAFT_EACH_READER (edge, graph, output)
            if (is_outside(graph, graph->edges.items[edge].to, segment) &&
                !graft_write_edge(graph, edge, segment->view.call.raw, i))
                return false;
    }
    return true;
}

/* The call takes over the control edges that come in. */
static bool move_waits(applier *a, const graft_planned_segment *segment, uint32_t member) {
    graft_graph *graph = a->graph;
    const graft_node *node = graft_node_at(graph, member);
    bool moved = false;
    for (uint32_t id = node->first_edge + node->input_count; id < node->first_edge + graft_edge_count(node);
         id++) {
        graft_edge edge = graph->edges.items[id];
        if (!is_outside(graph, edge.from, segment))
            continue;
        if (!graft_write_edge(graph, id, 0, 0) ||
            !graft_append_input(graph, segment->view.call.raw, (graft_source){edge.from, edge.port}))
            return false;
        moved = true;
    }
    return !moved || graft_tidy_controls(graph, member);
}

static bool must_run(graft_graph *graph, const graft_planned_segment *segment, uint32_t member) {
    return graft_append_input(graph, graft_node_in_place(graph, segment->function, GRAFT_AT_RESULTS),
                              graft_control_source(member));
}

/* Those that go out leave from the call, and their source must then run whenever the call does. */
static bool move_waiters(applier *a, const graft_planned_segment *segment, uint32_t member) {
    graft_graph *graph = a->graph;
    bool moved = false;
    GRAFT_EACH_WAITER (edge, graph, member) {
        uint32_t waiter = graph->edges.items[edge].to;
        if (!is_outside(graph, waiter, segment))
            continue;
        if (!graft_write_edge(graph, edge, segment->relay ? segment->relay_node : segment->view.call.raw,
                              GRAFT_CONTROL_BIT) ||
            (graft_node_at(graph, waiter)->control_count > 1 && !GRAFT_PUSH(a->scratch, &a->untidy, waiter)))
            return false;
        moved = true;
    }
    return !moved || must_run(graph, segment, member);
}

static graft_status move_control_edges(applier *a, graft_planned_segment *segment, graft_error *err) {
    graft_graph *graph = a->graph;
    if (segment->relay) {
        graft_node_spec spec = {
            .name = graft_str(segment->relay), .controls = &segment->view.call, .control_count = 1};
        GRAFT_TRY(add_marked_node(a, segment, GRAFT_ROLE_RELAY, 0, spec, &segment->relay_node, err));
    }
    for (size_t i = 0; i < segment->view.node_count; i++) {
        uint32_t member = segment->view.nodes[i].raw;
        GRAFT_NEED((!graft_node_at(graph, member)->control_count || move_waits(a, segment, member)) &&
                   (!segment->boundary.is_waited_for || move_waiters(a, segment, member)));
        bool may_have_effect = graft_node_at(graph, member)->traits &
                               (GRAFT_TRAIT_STATEFUL | GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY);
        GRAFT_NEED(!segment->stateful || !may_have_effect || graft_orders_effects(graph) ||
                   must_run(graph, segment, member));
    }
    /* The call's own edge would be dropped beside the data edge, so the member waits for the argument. */
    uint32_t arguments = graft_node_in_place(graph, segment->function, GRAFT_AT_ARGUMENTS);
    for (uint32_t i = 0; graft_drops_parallel_control(graph) && i < segment->boundary.wait_count; i++) {
        graft_input_wait wait = segment->boundary.waits[i];
        GRAFT_NEED(graft_append_input(graph, wait.member,
                                      (graft_source){arguments, wait.input | GRAFT_CONTROL_BIT}) &&
                   GRAFT_PUSH(a->scratch, &a->untidy, wait.member));
    }
    return GRAFT_OK;
}

static graft_status add_stub(applier *a, const graft_planned_segment *segment, graft_stub stub,
                             graft_error *err) {
    graft_graph *graph = a->graph;
    graft_port *inputs;
    graft_type *types;
    GRAFT_NEED(GRAFT_ALLOC(a->step_scratch, inputs, stub.output_count) &&
               GRAFT_ALLOC(a->step_scratch, types, stub.output_count) &&
               (stub.output_count || must_run(graph, segment, stub.member)));
    for (uint32_t index = 0; index < stub.output_count; index++) {
        inputs[index] = graft_output_of(segment->view.call, stub.first_output + index);
        types[index] = graft_port_type(graph, inputs[index]);
    }
    graft_node_spec spec = {.name = graft_name_of(graft_node_at(graph, stub.member)),
                            .inputs = inputs,
                            .input_count = stub.output_count,
                            .controls = &segment->view.call,
                            .control_count = !stub.output_count,
                            .output_count = stub.output_count,
                            .output_types = types};
    uint32_t node;
    return add_marked_node(a, segment, GRAFT_ROLE_STUB, stub.position, spec, &node, err);
}

static bool remove_spent_constants(applier *a, const graft_planned_segment *segment) {
    for (size_t i = 0; i < segment->view.copy_count; i++) {
        uint32_t constant = segment->view.copies[i].raw;
        if (!graft_node_is_used(a->graph, constant) &&
            !graft_tuple_find(&a->plan->fetched_constants, (graft_tuple){constant}) &&
            !graft_erase_node(a->graph, constant))
            return false;
    }
    return true;
}

static bool drop_repeated_controls(graft_graph *graph, uint32_t node) {
    return graft_node_at(graph, node)->control_count < 2 || graft_tidy_controls(graph, node);
}

/* A call goes last until all have been made, unless its place is what orders its effects. */
static uint32_t first_place(const graft_graph *graph, const graft_planned_segment *segment) {
    bool ordered = segment->stateful && graft_orders_effects(graph);
    for (uint32_t i = 0; ordered && i < segment->stub_count; i++)
        ordered = segment->stubs[i].position != segment->place;
    return ordered ? segment->place : 0;
}

static graft_status encapsulate(applier *a, graft_planned_segment *segment, graft_error *err) {
    graft_graph *graph = a->graph;
    const graft_segment *view = &segment->view;
    graft_port *inputs;
    graft_type *types;
    graft_table_prefetch(&graph->node_names, graft_name_hash(graft_str(view->name), view->region.raw));
    GRAFT_NEED(GRAFT_ALLOC(a->step_scratch, inputs, view->input_count) &&
               GRAFT_ALLOC(a->step_scratch, types, view->output_count) && move_members(graph, segment) &&
               connect_inputs(a, segment, inputs) && connect_results(graph, segment));
    for (size_t i = 0; i < view->output_count; i++)
        types[i] = graft_port_record_of(graph, view->outputs[i])->type;
    graft_node_spec spec = {.name = graft_str(view->name),
                            .inputs = inputs,
                            .input_count = view->input_count,
                            .output_count = view->output_count,
                            .output_types = types};
    GRAFT_TRY(add_marked_node(a, segment, GRAFT_ROLE_CALL, first_place(graph, segment), spec,
                              &segment->view.call.raw, err));
    GRAFT_NEED(redirect_readers(graph, segment));
    GRAFT_TRY(move_control_edges(a, segment, err));
    for (uint32_t i = 0; i < segment->stub_count; i++)
        GRAFT_TRY(add_stub(a, segment, segment->stubs[i], err));
    GRAFT_NEED(
        drop_repeated_controls(graph, view->call.raw) &&
        drop_repeated_controls(graph, graft_node_in_place(graph, segment->function, GRAFT_AT_RESULTS)) &&
        remove_spent_constants(a, segment));
    graft_engine_facts facts = {
        a->plan->shapes,        view->inputs, view->outputs, view->backend, &a->plan->fetched_constants,
        &a->plan->dropped_calls};
    return segment->engine ? graft_make_engine(graph, view->call, segment->engine, facts, NULL, 0, err)
                           : GRAFT_OK;
}

/* Calls were added last, in whatever order they were applied. Each now goes where its last member stood. */
static graft_status place_calls(applier *a, const graft_planned_region *part, graft_error *err) {
    graft_graph *graph = a->graph;
    const graft_planned_segment *segments = a->plan->segments.items + part->first_segment;
    uint64_t *places;
    graft_u32_vec order;
    size_t count = 2 * (size_t)part->segment_count;
    GRAFT_NEED(GRAFT_ALLOC(a->scratch, places, count));
    for (uint32_t i = 0; i < part->segment_count; i++)
        places[i] = (uint64_t)segments[i].place << 32 | i;
    graft_sort_keys(places, part->segment_count, places + part->segment_count);
    const uint32_t *stored = graft_region_at(graph, part->region)->order.items;
    for (uint32_t position = GRAFT_AT_FIRST; position < part->stored_count; position++)
        count += stored[position] != 0;
    GRAFT_NEED(graft_new_order(graph, part->region, count, &order));
    for (uint32_t position = GRAFT_AT_FIRST, next = 0; position < part->stored_count; position++) {
        if (next < part->segment_count && places[next] >> 32 == position) {
            const graft_planned_segment *segment = &segments[(uint32_t)places[next++]];
            if (stored[position] != segment->view.call.raw)
                order.items[order.count++] = segment->view.call.raw;
            if (segment->relay)
                order.items[order.count++] = segment->relay_node;
        }
        if (stored[position])
            order.items[order.count++] = stored[position];
    }
    GRAFT_NEED(graft_write_order(graph, part->region, order));
    return part->was_sorted ? graft_region_sort(graph, (graft_region_id){part->region}, NULL, 0, err)
                            : GRAFT_OK;
}

/* An engine that is made first must not remove a weight that is a member of another segment. */
static bool keep_exported_constants(graft_plan *plan, const graft_segment *segment) {
    for (size_t i = 0; i < segment->output_count; i++) {
        graft_node_id node = segment->outputs[i].node;
        if (graft_node_traits(plan->graph, node) & (GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_IDENTITY) &&
            !graft_tuple_intern(&plan->arena, &plan->fetched_constants, (graft_tuple){node.raw}))
            return false;
    }
    return true;
}

static graft_status prepare_engines(graft_plan *plan, graft_error *err) {
    bool has_engine = false;
    for (uint32_t i = 0; i < plan->segments.count; i++) {
        const graft_engine *engine = plan->segments.items[i].engine;
        has_engine |= engine != NULL;
        if (engine)
            GRAFT_TRY(graft_infer_for_engine(plan->shapes, engine, err));
    }
    for (uint32_t i = 0; has_engine && i < plan->segments.count; i++)
        GRAFT_NEED(keep_exported_constants(plan, &plan->segments.items[i].view));
    return GRAFT_OK;
}

/* Notes in `applied` the segments that it got to, so that a failure can take them back. */
static graft_status apply_range(applier *a, uint32_t first, uint32_t end, graft_u32_vec *applied,
                                graft_error *err) {
    graft_plan *plan = a->plan;
    bool is_one_step = end - first < plan->segments.count;
    if (!plan->applied_count)
        GRAFT_TRY(prepare_engines(plan, err));
    GRAFT_NEED(GRAFT_RESERVE(a->scratch, applied, end - first) &&
               (plan->applied_count || reserve_functions(a->graph, plan)));
    if (!is_one_step && plan->applied_count < plan->segments.count)
        GRAFT_NEED(graft_reorder_wide_waiters(plan, a->graph));
    for (uint32_t i = first; i < end; i++) {
        graft_planned_segment *segment = &plan->segments.items[i];
        if (segment->view.call.raw)
            continue;
        GRAFT_TRY(graft_check_progress(&a->graph->cancel, "segments replaced", i, plan->segments.count, err));
        graft_planned_region *part = &plan->regions.items[segment->region_index];
        applied->items[applied->count++] = i;
        part->applied_count++;
        GRAFT_NEED(!is_one_step || graft_note_wide_waiters(plan, a->graph, segment));
        graft_status status = encapsulate(a, segment, err);
        graft_arena_release(a->step_scratch);
        GRAFT_TRY(status);
        GRAFT_NEED(!is_one_step || graft_tidy_wide_waiters(plan, a->graph, segment, &a->untidy, a->scratch));
        if (part->applied_count == part->segment_count)
            GRAFT_TRY(place_calls(a, part, err));
    }
    GRAFT_NEED(graft_tidy_all(a->graph, &a->untidy, a->scratch));
    bool is_last = applied->count && plan->applied_count + applied->count == plan->segments.count;
    GRAFT_NEED(!is_one_step || !is_last || graft_reorder_wide_waiters(plan, a->graph));
    /* Until the last segment, the plan may yet have work in such a function. */
    return plan->dropped_calls && is_last ? graft_erase_compiled_callees(a->graph, err) : GRAFT_OK;
}

static graft_status apply(graft_plan *plan, graft_graph *graph, uint32_t first, uint32_t end,
                          graft_error *err) {
    GRAFT_REQUIRE(graph);
    if (graph != plan->graph)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the plan was made for another graph");
    if (graph->version != plan->version)
        return graft_report_stale_plan(err);
    graft_arena scratch, step_scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_arena_init(&step_scratch, graph->arena.allocator);
    applier a = {graph, plan, &scratch, &step_scratch};
    graft_u32_vec applied = {0};
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = graft_graph_end(graph, transaction, apply_range(&a, first, end, &applied, err));
    for (uint32_t i = 0; status != GRAFT_OK && i < applied.count; i++) {
        plan->segments.items[applied.items[i]].view.call.raw = 0;
        plan->regions.items[plan->segments.items[applied.items[i]].region_index].applied_count--;
    }
    plan->applied_count += status == GRAFT_OK ? applied.count : 0;
    plan->version = graph->version;
    graft_arena_release(&scratch);
    return status;
}

graft_status graft_plan_apply(graft_plan *plan, graft_graph *graph, graft_error *err) {
    GRAFT_REQUIRE(plan);
    return apply(plan, graph, 0, plan->segments.count, err);
}

graft_status graft_plan_apply_segment(graft_plan *plan, graft_graph *graph, size_t index, graft_error *err) {
    GRAFT_REQUIRE(plan);
    if (index >= plan->segments.count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no segment %zu; the plan has %u", index,
                          plan->segments.count);
    return apply(plan, graph, (uint32_t)index, (uint32_t)index + 1, err);
}

graft_status graft_plan_apply_without_undo(graft_plan *plan, graft_graph *graph, graft_error *err) {
    GRAFT_REQUIRE(graph);
    if (graph->open_transactions)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "a transaction is open, so the plan's edits must be undoable");
    graph->forgoes_undo = true;
    graft_status status = graft_plan_apply(plan, graph, err);
    graph->forgoes_undo = false;
    return status;
}

static graft_status partition(graft_graph *graph, const graft_partition_options *options, graft_error *err) {
    graft_plan *plan;
    GRAFT_TRY(graft_prepare_and_plan(graph, options, &plan, err));
    graft_status status = graft_plan_apply(plan, graph, err);
    graft_plan_destroy(plan);
    return status;
}

graft_status graft_partition(graft_graph *graph, const graft_partition_options *options, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, partition(graph, options, err));
}
