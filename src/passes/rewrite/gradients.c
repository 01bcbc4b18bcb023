/* Fused ops and twins have no gradients, and compilers do not take them. So a function that callers run
 * directly, and may differentiate, stays as it is, and so does one that is compiled, each with all that it
 * calls. Where the main graph reaches such a function by plain calls, it gets a copy to rewrite. */
#include "analysis/reachable.h"
#include "passes/rewrite/rewriter.h"
#include "passes/utils/instantiate.h"

typedef struct guard {
    graft_graph *graph;
    graft_arena *scratch;
    graft_string compiled; /* The attribute that is true on a call whose function is compiled. */
    graft_call_graph calls;
    graft_reach kept;
    /* By region id, up to region_count. */
    uint32_t region_count, *would_change, *copies;
} guard;

static bool is_frozen(const graft_graph *graph, uint32_t region) {
    return graft_region_at(graph, region)->state & GRAFT_REGION_FROZEN;
}

static graft_status is_compiled(const guard *g, uint32_t call, bool *compiled, graft_error *err) {
    graft_attr attr = {0};
    if (g->compiled.size)
        GRAFT_TRY(
            graft_own_attr(g->graph, graft_node_at(g->graph, call), g->compiled, g->scratch, &attr, err));
    *compiled = attr.kind == GRAFT_ATTR_BOOL && attr.count && attr.as.ints[0];
    return GRAFT_OK;
}

static graft_status find_kept(guard *g, graft_error *err) {
    const graft_call_graph *calls = &g->calls;
    GRAFT_TRY(graft_call_graph_of(g->graph, g->scratch, &g->calls, err));
    GRAFT_NEED(graft_reach_init(&g->kept, g->graph, calls, g->scratch));
    GRAFT_EACH_REGION (region, g->graph)
        if (graft_region_at(g->graph, region)->state & GRAFT_REGION_ENTRY)
            graft_reach_add(&g->kept, region);
    for (uint32_t i = 0; i < calls->calls.count; i++) {
        bool compiled;
        GRAFT_TRY(is_compiled(g, calls->calls.items[i].node, &compiled, err));
        if (compiled)
            graft_reach_add(&g->kept, calls->calls.items[i].region);
    }
    graft_reach_close(&g->kept, GRAFT_REACH_CALLED);
    return GRAFT_OK;
}

/* A trial that is undone shows which functions are worth a copy. */
static graft_status find_changes(guard *g, graft_rewriting run, void *user, graft_error *err) {
    graft_graph *graph = g->graph;
    uint32_t count = graph->nodes.count, *ops;
    GRAFT_NEED(GRAFT_ALLOC(g->scratch, ops, count) &&
               GRAFT_ZEROED(g->scratch, g->would_change, g->region_count));
    graft_transaction trial = graft_begin_job(graph);
    graft_status status = run(user, err);
    for (uint32_t id = 1; id < count; id++)
        ops[id] = graft_node_at(graph, id)->region ? graft_node_at(graph, id)->op : 0;
    graft_graph_end(graph, trial, GRAFT_ERR_CANCELLED);
    GRAFT_TRY(status);
    for (uint32_t id = 1; id < count; id++)
        g->would_change[graft_node_at(graph, id)->region] |= ops[id] != graft_node_at(graph, id)->op;
    g->would_change[0] = false;
    GRAFT_NEED(graft_spread_to_callers(graph, &g->calls, g->would_change, g->scratch));
    return GRAFT_OK;
}

/* 0 when out of memory. */
static uint32_t copy_function(guard *g, uint32_t function) {
    graft_graph *graph = g->graph;
    graft_string name = graft_region_at(graph, function)->name;
    do
        name = graft_string_format(&graph->arena, "%.*s_served", GRAFT_FMT(name));
    while (name.data && graft_find_function(graph, name).raw);
    uint32_t copy = name.data ? graft_clone_function(graph, function, g->scratch) : 0;
    if (!copy)
        return 0;
    graft_region *region = graft_region_at(graph, copy);
    region->name = name;
    region->source = graft_region_at(graph, function)->source;
    region->kind = GRAFT_REGION_FUNCTION;
    region->state = GRAFT_REGION_LIVE | GRAFT_REGION_EDITED;
    /* What `source` says of the arguments holds as far as it did for the original. */
    graft_rim_of(graph, copy, GRAFT_AT_ARGUMENTS)->state =
        graft_rim_of(graph, function, GRAFT_AT_ARGUMENTS)->state & GRAFT_EDITED_PORTS;
    return graft_index_function(graph, copy) ? copy : 0;
}

static graft_status name_copies(guard *g, uint32_t call, graft_attr attr, graft_error *err) {
    graft_string *names;
    bool renamed = false;
    GRAFT_NEED(GRAFT_ALLOC(g->scratch, names, attr.count));
    for (size_t i = 0; i < attr.count; i++) {
        uint32_t callee = graft_find_function(g->graph, names[i] = attr.as.strings[i]).raw;
        if (callee >= g->region_count || !g->kept.reached[callee] || !g->would_change[callee] ||
            is_frozen(g->graph, callee))
            continue;
        GRAFT_NEED(g->copies[callee] || (g->copies[callee] = copy_function(g, callee)));
        names[i] = graft_region_at(g->graph, g->copies[callee])->name;
        renamed = true;
    }
    attr.as.strings = names;
    attr.encoded = (graft_string){0};
    return renamed ? graft_node_set_attr(g->graph, graft_node_id_of(call), &attr, err) : GRAFT_OK;
}

/* Each copy's nodes come last, so the walk reaches their calls too. */
static graft_status call_copies(guard *g, graft_error *err) {
    GRAFT_NEED(GRAFT_ZEROED(g->scratch, g->copies, g->region_count));
    for (uint32_t id = 1; id < g->graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(g->graph, id);
        if (!node->region || !(node->traits & GRAFT_TRAIT_CALL) || is_frozen(g->graph, node->region) ||
            (node->region < g->region_count && g->kept.reached[node->region]))
            continue;
        const graft_attr *attrs;
        size_t count;
        bool compiled;
        GRAFT_TRY(is_compiled(g, id, &compiled, err));
        GRAFT_TRY(graft_node_attrs(g->graph, graft_node_id_of(id), g->scratch, &attrs, &count, err));
        for (size_t i = 0; !compiled && i < count; i++)
            if (attrs[i].kind == GRAFT_ATTR_FUNCTION)
                GRAFT_TRY(name_copies(g, id, attrs[i], err));
    }
    return GRAFT_OK;
}

static graft_status run_guarded(guard *g, graft_rewriting run, void *user, graft_error *err) {
    if (g->region_count > GRAFT_MAIN + 1)
        GRAFT_TRY(find_kept(g, err));
    if (g->kept.regions.count) {
        GRAFT_TRY(find_changes(g, run, user, err));
        GRAFT_TRY(call_copies(g, err));
    }
    /* They are frozen for this run alone. That is no edit, so it bypasses the journal and keeps the version.
     */
    graft_u32_vec *frozen = &g->kept.regions;
    uint32_t count = 0;
    for (uint32_t i = 0; i < frozen->count; i++)
        if (!is_frozen(g->graph, frozen->items[i]))
            frozen->items[count++] = frozen->items[i];
    for (uint32_t i = 0; i < count; i++)
        graft_region_at(g->graph, frozen->items[i])->state |= GRAFT_REGION_FROZEN;
    graft_status status = run(user, err);
    for (uint32_t i = 0; i < count; i++)
        graft_region_at(g->graph, frozen->items[i])->state &= ~(uint32_t)GRAFT_REGION_FROZEN;
    return status;
}

graft_status graft_rewrite_for_inference(graft_graph *graph, graft_rewriting run, void *user,
                                         graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    guard g = {graph, &scratch, graft_str(graph->dialect.compiled_attr),
               .region_count = graph->regions.count};
    graft_status status = run_guarded(&g, run, user, err);
    graft_arena_release(&scratch);
    return status;
}
