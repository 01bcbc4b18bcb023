/* The edits that come before a plan. A value that several pipeline stages read, such as a mask, is computed
 * again in each if that is quicker than sending it. Which stages read it is known only from a first plan. */
#include "base/arguments.h"
#include "graph/edit.h"
#include "graph/walk.h"
#include "passes/partition/repeat.h"
#include "segment/costs/timing.h"
#include "segment/plan.h"

/* The most nodes behind one value. It bounds both the search and the copies. */
enum { MOST_REPEATED = 256 };

typedef struct node_state {
    uint32_t stage; /* From 1; 0 on the host. */
    uint32_t visit;
    bool is_supported, repeats;
} node_state;

typedef struct repeater {
    graft_graph *graph;
    const graft_plan *plan;
    graft_arena *scratch;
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

/* Marks the nodes behind a value, if they and their inputs take less time than sending it would. */
static void mark_if_cheap(repeater *r, uint32_t root) {
    const graft_timing *timing = r->plan->timing;
    const graft_device_timing *device = &timing->backends[0];
    node_state *nodes = r->nodes.items;
    uint32_t found[MOST_REPEATED] = {root}, count = 1;
    double saved = (double)graft_moved_bytes(&timing->costs, graft_port_at(root, 0)) / device->link;
    for (uint32_t i = 0; i < count; i++) {
        const graft_node *node = graft_node_at(r->graph, found[i]);
        saved -= device->seconds[found[i]];
        if (saved <= 0 || !can_repeat(r, found[i]) || timing->costs.work[found[i]].weights > GRAFT_COPY_LIMIT)
            return;
        for (uint32_t slot = 0; slot < node->input_count; slot++) {
            graft_port input = graft_edge_source(&graft_edges_of(r->graph, node)[slot]);
            uint32_t from = input.node.raw;
            if (!from || timing->costs.is_constant[from] || nodes[from].visit == root)
                continue;
            if (!nodes[from].stage) {
                saved -= (double)graft_moved_bytes(&timing->costs, input) / device->link;
                continue;
            }
            if (count == MOST_REPEATED)
                return;
            nodes[found[count++] = from].visit = root;
        }
    }
    for (uint32_t i = 0; saved > 0 && i < count; i++)
        nodes[found[i]].repeats = true;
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
            GRAFT_TRY(graft_repeat_node(graph, id, &r->name_counter, r->scratch, &r->copy_for[stage], err));
            GRAFT_NEED(GRAFT_PUSH(r->scratch, &r->nodes, (node_state){stage}));
        }
        GRAFT_NEED(graft_write_edge(graph, edges.items[i], r->copy_for[stage], 0));
    }
    if (keeper != UINT32_MAX)
        r->nodes.items[id].stage = keeper;
    return GRAFT_OK;
}

static graft_status repeat_shared(repeater *r, graft_error *err) {
    const graft_plan *plan = r->plan;
    uint32_t count = r->graph->nodes.count, first;
    graft_u32_vec order;
    GRAFT_TRY(graft_quick_order(r->graph, GRAFT_MAIN, r->scratch, &order, err));
    GRAFT_NEED(GRAFT_RESERVE(r->scratch, &r->nodes, count) &&
               GRAFT_ZEROED(r->scratch, r->copy_for, plan->segments.count + 1));
    node_state *nodes = memset(r->nodes.items, 0, (r->nodes.count = count) * sizeof *nodes);
    for (uint32_t index = 0; index < plan->segments.count; index++)
        for (size_t i = 0; i < plan->segments.items[index].view.node_count; i++)
            nodes[plan->segments.items[index].view.nodes[i].raw] =
                (node_state){index + 1, .is_supported = true};
    for (uint32_t i = 0; i < plan->left_out.count; i++)
        nodes[plan->left_out.items[i].node.raw].is_supported =
            plan->left_out.items[i].reason == GRAFT_REASON_CONSTANT;
    for (uint32_t id = 1; id < count; id++) {
        if (can_repeat(r, id) && plan->timing->costs.is_constant[id])
            nodes[id].repeats = true;
        else if (can_repeat(r, id) && is_shared(r, id, &first))
            mark_if_cheap(r, id);
    }
    /* Readers come first, so that the copies of a node are among the readers of its inputs. */
    for (uint32_t i = order.count; i--;)
        if (r->nodes.items[order.items[i]].repeats)
            GRAFT_TRY(repeat_for_stages(r, order.items[i], err));
    return r->nodes.count > count ? graft_region_sort(r->graph, graft_main_region(), NULL, 0, err) : GRAFT_OK;
}

/* Replaces the plan if anything is copied. */
static graft_status plan_with_copies(graft_graph *graph, const graft_partition_options *options,
                                     graft_plan **plan, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    uint32_t count = graph->nodes.count;
    graft_transaction transaction = graft_graph_begin(graph);
    graft_status status = repeat_shared(&(repeater){graph, *plan, &scratch}, err);
    graft_arena_release(&scratch);
    if (status == GRAFT_OK && graph->nodes.count > count) {
        graft_plan_destroy(*plan);
        status = graft_plan_create(graph, options, plan, err);
    }
    status = graft_graph_end(graph, transaction, status);
    /* The copies may be more than a limit, a group or a back end allows. */
    bool is_refused = !*plan && status != GRAFT_ERR_NO_MEMORY && status != GRAFT_ERR_CANCELLED;
    return is_refused ? graft_plan_create(graph, options, plan, err) : status;
}

graft_status graft_prepare_and_plan(graft_graph *graph, const graft_partition_options *options,
                                    graft_plan **out_plan, graft_error *err) {
    GRAFT_REQUIRE(out_plan);
    *out_plan = NULL;
    GRAFT_REQUIRE(graph);
    graft_partition_options own;
    GRAFT_TRY(graft_read_options(&own, sizeof own, options, err));
    graft_transaction transaction = graft_graph_begin(graph);
    graft_status status = own.split_quantized ? GRAFT_OK : graft_separate_quantized(graph, err);
    if (status == GRAFT_OK)
        status = graft_plan_create(graph, options, out_plan, err);
    /* A copy might not be supported where its reader is, if that is another back end. */
    if (status == GRAFT_OK && own.stages > 1 && own.backend_count == 1)
        status = plan_with_copies(graph, options, out_plan, err);
    if (status != GRAFT_OK) {
        graft_plan_destroy(*out_plan);
        *out_plan = NULL;
    }
    return graft_graph_end(graph, transaction, status);
}
