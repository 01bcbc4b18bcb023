/* Which stages read a value is known only from a plan, and the best plan depends on what is computed again.
 * So a draft takes each cheap value to cost only what computing it would, the copies follow the draft's
 * stages, and the graph with its copies is then planned as it is. */
#include "passes/partition/recompute.h"

#include "graph/edit.h"
#include "graph/walk.h"
#include "passes/partition/duplicate.h"
#include "segment/costs/figures.h"
#include "segment/planner.h"

/* The most nodes behind one value. It bounds the copies. */
enum { MOST_REPEATED = 256 };

typedef struct node_state {
    uint32_t stage;  /* From 1; 0 on the host. */
    uint32_t behind; /* How many nodes computing it again takes, or 0 if it is to be sent. */
    double seconds;  /* What that takes, with their inputs. */
    bool is_supported, repeats;
} node_state;

typedef struct repeater {
    graft_graph *graph;
    const graft_plan *plan;
    graft_arena *scratch;
    bool only_constants;
    bool has_cheap_copy;         /* One that is not of a constant. */
    GRAFT_VEC(node_state) nodes; /* By id. */
    uint32_t *copy_for;          /* By stage: the last copy that it was given. */
    uint32_t name_counter;
} repeater;

static bool can_repeat(const repeater *r, uint32_t id) {
    const uint32_t tied = GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS | GRAFT_TRAIT_RANDOM |
                          GRAFT_TRAIT_HAS_BODY | GRAFT_TRAIT_CALL | GRAFT_TRAIT_HELD | GRAFT_TRAIT_MARKED |
                          GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_QUANTIZE | GRAFT_TRAIT_DEQUANTIZE;
    const graft_node *node = graft_node_at(r->graph, id);
    return r->nodes.items[id].is_supported && !(node->traits & tied) && node->port_count == 1 &&
           !node->control_count && !node->first_waiter;
}

/* Marks a node that takes less time than sending its value would, with each of its inputs either sent or
 * computed again, whichever is quicker. Those come first. */
static void mark_if_cheap(repeater *r, uint32_t id) {
    const graft_timing *timing = r->plan->timing;
    const graft_device_timing *device = &timing->backends[0];
    const graft_node *node = graft_node_at(r->graph, id);
    node_state own = r->nodes.items[id];
    own.behind = own.repeats = true;
    own.seconds = device->seconds[id];
    for (uint32_t slot = 0; slot < node->input_count; slot++) {
        graft_port input = graft_edge_source(&graft_edges_of(r->graph, node)[slot]);
        const node_state *source = &r->nodes.items[input.node.raw];
        own.behind += source->behind;
        if (input.node.raw)
            own.seconds += source->behind ? source->seconds
                                          : (double)graft_moved_bytes(&timing->costs, input) / device->link;
    }
    if (own.seconds < (double)graft_moved_bytes(&timing->costs, graft_port_at(id, 0)) / device->link &&
        own.behind <= MOST_REPEATED && timing->costs.work[id].weights <= GRAFT_COPY_LIMIT)
        r->nodes.items[id] = own;
}

static void note_stages(repeater *r, const graft_plan *plan) {
    for (uint32_t id = 1; id < r->nodes.count; id++)
        r->nodes.items[id].stage = 0;
    for (uint32_t index = 0; index < plan->segments.count; index++)
        for (size_t i = 0; i < plan->segments.items[index].view.node_count; i++)
            r->nodes.items[plan->segments.items[index].view.nodes[i].raw].stage = index + 1;
}

/* In the draft, a cheap value with several readers has as many bytes as the link moves while it is computed.
 */
static graft_status follow_draft(repeater *r, const graft_partition_options *options, graft_error *err) {
    graft_timing timing = *r->plan->timing;
    uint64_t **bytes = &timing.costs.bytes;
    bool differs = false;
    GRAFT_NEED(*bytes = graft_arena_copy(r->scratch, *bytes, r->graph->ports.count, sizeof **bytes));
    for (uint32_t id = 1; id < r->nodes.count; id++) {
        uint32_t readers = 0;
        if (r->nodes.items[id].behind)
            GRAFT_EACH_READER (edge, r->graph, graft_port_at(id, 0))
                readers++;
        if (readers > 1)
            (*bytes)[graft_node_at(r->graph, id)->first_port] =
                (uint64_t)(r->nodes.items[id].seconds * timing.backends[0].link);
        differs |= readers > 1;
    }
    graft_plan *draft = NULL;
    graft_status status =
        differs ? graft_plan_trial(r->graph, options, &(graft_trial){.timing = &timing, .kept = &draft}, err)
                : GRAFT_OK;
    if (draft)
        note_stages(r, draft);
    graft_plan_destroy(draft);
    return status;
}

/* Whether stages other than the first that reads it do so too. */
static bool is_shared(const repeater *r, uint32_t id, uint32_t *first) {
    uint32_t last = 0;
    *first = UINT32_MAX;
    GRAFT_EACH_READER (edge, r->graph, graft_port_at(id, 0)) {
        uint32_t stage = r->nodes.items[r->graph->edges.items[edge].to].stage;
        *first = GRAFT_MIN(*first, stage ? stage : r->nodes.items[id].stage);
        last = GRAFT_MAX(last, stage);
    }
    return last > *first;
}

/* The first stage that reads it keeps the original. */
static graft_status repeat_for_stages(repeater *r, uint32_t id, graft_error *err) {
    graft_graph *graph = r->graph;
    graft_u32_vec edges = {0};
    uint32_t keeper, first_copy = graph->nodes.count;
    if (is_shared(r, id, &keeper))
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, 0))
            GRAFT_NEED(GRAFT_PUSH(r->scratch, &edges, edge));
    for (uint32_t i = 0; i < edges.count; i++) {
        uint32_t reader = graph->edges.items[edges.items[i]].to, stage = r->nodes.items[reader].stage;
        /* A body knows the tensor by its name. */
        if (stage <= keeper ||
            graft_node_at(graph, reader)->traits & (GRAFT_TRAIT_HAS_BODY | GRAFT_TRAIT_HELD))
            continue;
        if (r->copy_for[stage] < first_copy) {
            GRAFT_TRY(
                graft_duplicate_node(graph, id, &r->name_counter, r->scratch, &r->copy_for[stage], err));
            GRAFT_NEED(GRAFT_PUSH(r->scratch, &r->nodes, (node_state){stage}));
            r->has_cheap_copy |= r->nodes.items[id].behind != 0;
        }
        GRAFT_NEED(graft_write_edge(graph, edges.items[i], r->copy_for[stage], 0));
    }
    if (keeper != UINT32_MAX)
        r->nodes.items[id].stage = keeper;
    return GRAFT_OK;
}

static graft_status repeat_shared(repeater *r, const graft_partition_options *options, graft_error *err) {
    const graft_plan *plan = r->plan;
    uint32_t count = r->graph->nodes.count;
    graft_u32_vec order;
    GRAFT_TRY(graft_quick_order(r->graph, GRAFT_MAIN, r->scratch, &order, err));
    GRAFT_NEED(GRAFT_RESERVE(r->scratch, &r->nodes, count) &&
               GRAFT_ZEROED(r->scratch, r->copy_for, plan->segments.count + 1));
    node_state *nodes = memset(r->nodes.items, 0, (r->nodes.count = count) * sizeof *nodes);
    note_stages(r, plan);
    for (uint32_t id = 1; id < count; id++)
        nodes[id].is_supported = nodes[id].stage != 0;
    for (uint32_t i = 0; i < plan->left_out.count; i++)
        nodes[plan->left_out.items[i].node.raw].is_supported =
            plan->left_out.items[i].reason == GRAFT_REASON_CONSTANT;
    for (uint32_t i = 0; i < order.count; i++) {
        uint32_t id = order.items[i];
        if (can_repeat(r, id) && plan->timing->costs.is_constant[id])
            nodes[id].repeats = true;
        else if (can_repeat(r, id) && !r->only_constants)
            mark_if_cheap(r, id);
    }
    GRAFT_TRY(follow_draft(r, options, err));
    /* Readers come first, so that the copies of a node are among the readers of its inputs. */
    for (uint32_t i = order.count; i--;)
        if (r->nodes.items[order.items[i]].repeats)
            GRAFT_TRY(repeat_for_stages(r, order.items[i], err));
    return r->nodes.count > count ? graft_region_sort(r->graph, graft_main_region(), NULL, 0, err) : GRAFT_OK;
}

static double slowest_of(const graft_plan *plan, const graft_partition_options *options) {
    double slowest = 0;
    for (uint32_t i = 0; options->balance == GRAFT_BALANCE_TIME && i < plan->segments.count; i++) {
        double seconds =
            graft_time_segment(plan->timing->backends[0], plan->timing, &plan->segments.items[i].view)
                .seconds;
        slowest = GRAFT_MAX(slowest, seconds);
    }
    return slowest;
}

/* Takes the copies back, and leaves no plan, if they are more than a limit, a group or a back end allows, or
 * if they make the slowest stage slower. */
static graft_status try_copies(repeater *r, const graft_partition_options *options, graft_plan **plan,
                               graft_error *err) {
    graft_graph *graph = r->graph;
    uint32_t count = graph->nodes.count;
    double slowest = slowest_of(*plan, options);
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = repeat_shared(r, options, err);
    if (status == GRAFT_OK && graph->nodes.count > count) {
        graft_plan_destroy(*plan);
        status = graft_plan_create(graph, options, plan, err);
    }
    if (status == GRAFT_OK && r->has_cheap_copy && slowest_of(*plan, options) > slowest)
        status = GRAFT_ERR_LIMIT;
    if (status != GRAFT_OK) {
        graft_plan_destroy(*plan);
        *plan = NULL;
    }
    status = graft_graph_end(graph, transaction, status);
    return status == GRAFT_ERR_NO_MEMORY || status == GRAFT_ERR_CANCELLED ? status : GRAFT_OK;
}

graft_status graft_recompute_in_stages(graft_graph *graph, const graft_partition_options *options,
                                       graft_plan **plan, graft_error *err) {
    for (bool only_constants = false;; only_constants = true) {
        graft_arena scratch;
        graft_arena_init(&scratch, graph->arena.allocator);
        repeater r = {graph, *plan, &scratch, only_constants};
        graft_status status = try_copies(&r, options, plan, err);
        graft_arena_release(&scratch);
        if (status != GRAFT_OK || *plan)
            return status;
        GRAFT_TRY(graft_plan_create(graph, options, plan, err));
        if (!r.has_cheap_copy)
            return GRAFT_OK;
    }
}
