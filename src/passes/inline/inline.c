/* Inlining: which calls are expanded, and in what order. */
#include "passes/inline/inline.h"

#include "analysis/calls.h"
#include "analysis/live_nodes.h"
#include "base/arguments.h"
#include "base/keys.h"
#include "graft/inline.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "graph/walk.h"
#include "passes/utils/instantiate.h"

typedef struct function_facts {
    uint32_t callers_left;
    bool stays;      /* Something other than a call may refer to it. */
    bool is_movable; /* Its nodes would do the same outside it. */
} function_facts;

typedef struct inliner {
    graft_graph *graph;
    bool all, keeps_segments;
    const graft_taken_branch *taken; /* By node. If it is set, only these are expanded. */
    size_t count;
    const graft_node_id *picked; /* The only calls to expand, if there are any. */
    size_t picked_count;
    /* The rest is for one round. */
    graft_arena *scratch;
    graft_tuples only; /* Of `picked`. */
    graft_call_graph calls;
    uint32_t *order, region_count; /* Callees first. */
    function_facts *functions;     /* By region id. */
    uint32_t *refers; /* By region id: an attribute in it, or in what it runs, refers to a call's. */
    bool *chosen;     /* By call. */
    bool goes_on;     /* A call has to wait for a later round. */
} inliner;

/* The stored places of a call and of the nodes that it became. */
typedef struct replacement {
    uint32_t position, first, end;
} replacement;

typedef GRAFT_VEC(replacement) replacements;

static bool order_regions(inliner *in, uint32_t *recurses) {
    const graft_groups *by_caller = &in->calls.by_caller;
    graft_link *links;
    bool cyclic = false, *done;
    if (!GRAFT_ALLOC(in->scratch, links, in->calls.calls.count) ||
        !GRAFT_ZEROED(in->scratch, done, in->region_count))
        return false;
    for (uint32_t i = 0; i < in->calls.calls.count; i++)
        links[i] = (graft_link){in->calls.calls.items[by_caller->items[i]].region};
    if (!graft_order_links(in->region_count, by_caller->first, links, in->scratch, &in->order, &cyclic))
        return false;
    done[0] = true;
    for (uint32_t i = 0; cyclic && i + 1 < in->region_count; done[in->order[i++]] = true)
        for (uint32_t at = by_caller->first[in->order[i]]; at < by_caller->first[in->order[i] + 1]; at++)
            recurses[in->order[i]] |= !done[links[at].from];
    return graft_spread_to_callers(in->graph, &in->calls, recurses, in->scratch);
}

static bool is_movable(const inliner *in, const graft_live_nodes *live, uint32_t id) {
    const graft_graph *graph = in->graph;
    const graft_node *node = graft_node_at(graph, id);
    /* Runtimes disagree on whether an effect that no result leads to happens. */
    bool loose_effect = graft_runs_on_demand(graph) && !live->marks[id] &&
                        graft_deep_traits(graph, &in->calls, id) & GRAFT_EFFECT_TRAITS;
    /* In a function, the outputs of an unknown op go by names whose indices nobody knows. */
    bool unnumbered = graft_calls_need_types(graph) && node->traits & GRAFT_TRAIT_UNKNOWN && node->port_count;
    bool owns_state = false;
    for (uint32_t index = 0; node->traits & GRAFT_TRAIT_STATEFUL && !(node->traits & GRAFT_TRAIT_CALL) &&
                             index < node->port_count;
         index++)
        owns_state |= graft_is_handle(graph->ports.items[node->first_port + index].type);
    return !(node->traits & (GRAFT_FLOW_TRAITS | GRAFT_TRAIT_INPUT)) && !loose_effect && !unnumbered &&
           !owns_state;
}

static bool classify_functions(inliner *in) {
    const graft_graph *graph = in->graph;
    uint32_t *recurses, states = 0;
    graft_live_nodes live;
    if (!GRAFT_ZEROED(in->scratch, recurses, in->region_count) ||
        !GRAFT_ZEROED(in->scratch, in->functions, in->region_count) || !order_regions(in, recurses) ||
        !graft_live_nodes_init(&live, graph, in->scratch))
        return false;
    GRAFT_EACH_REGION (region, graph)
        states |= graft_region_at(graph, region)->state;
    GRAFT_EACH_REGION (id, graph) {
        const graft_region *region = graft_region_at(graph, id);
        function_facts *facts = &in->functions[id];
        if (region->kind != GRAFT_REGION_FUNCTION || region->state & GRAFT_REGION_FROZEN || recurses[id])
            continue;
        *facts = (function_facts){in->calls.by_callee.first[id + 1] - in->calls.by_callee.first[id],
                                  region->state & GRAFT_REGION_ENTRY, true};
        if (in->calls.effects[id] && !graft_mark_live(&live, region->order.items[GRAFT_AT_RESULTS]))
            return false;
        GRAFT_EACH_NODE (node, graph, id) {
            facts->is_movable &= is_movable(in, &live, node);
            facts->stays |= (graft_node_at(graph, node)->traits & GRAFT_TRAIT_HELD) != 0;
        }
        /* An opaque function could call any that was there before graft made its own. */
        uint32_t caller =
            facts->callers_left
                ? in->calls.calls.items[in->calls.by_callee.items[in->calls.by_callee.first[id]]].node
                : 0;
        facts->stays |=
            states & GRAFT_REGION_OPAQUE && !(graft_node_at(graph, caller)->traits & GRAFT_TRAIT_MARKED);
    }
    return true;
}

static graft_status refers_to_attrs(const graft_graph *graph, uint32_t node, bool *does, graft_error *err) {
    const graft_attr *attrs;
    size_t count;
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = graft_node_attrs(graph, graft_node_id_of(node), &scratch, &attrs, &count, err);
    for (size_t i = 0; status == GRAFT_OK && i < count; i++)
        *does |= attrs[i].kind == GRAFT_ATTR_REFERENCE;
    graft_arena_release(&scratch);
    return status;
}

/* Asked once, since a node is copied for each call of its function, and moved for each call around that. */
static graft_status find_references(inliner *in, graft_error *err) {
    GRAFT_NEED(GRAFT_ZEROED(in->scratch, in->refers, in->region_count));
    for (uint32_t id = 1; in->all && id < in->graph->nodes.count; id++) {
        uint32_t region = graft_node_at(in->graph, id)->region;
        bool refers = false;
        if (region > GRAFT_MAIN)
            GRAFT_TRY(refers_to_attrs(in->graph, id, &refers, err));
        in->refers[region] |= refers;
        /* A segment's nodes take their references for those of the function around it, so that must stay. */
        if (refers && in->keeps_segments && graft_node_at(in->graph, id)->traits & GRAFT_TRAIT_MARKED)
            in->functions[graft_outermost_region(in->graph, region)].is_movable = false;
    }
    GRAFT_NEED(graft_spread_to_callers(in->graph, &in->calls, in->refers, in->scratch));
    return GRAFT_OK;
}

/* `given` of the call's inputs are arguments. */
static bool fits(const graft_graph *graph, const graft_node *call, uint32_t given, uint32_t function) {
    const graft_node *arguments = graft_rim_of(graph, function, GRAFT_AT_ARGUMENTS);
    bool typed = graft_calls_need_types(graph), reads_ref = false;
    for (const graft_edge *edge = graft_edges_of(graph, call), *end = edge + call->input_count; edge < end;
         edge++) {
        graft_type type = graft_port_type(graph, graft_edge_source(edge));
        reads_ref |= type & GRAFT_TYPE_REF || (typed && !type);
    }
    return !reads_ref && (typed ? given == arguments->port_count : given <= arguments->port_count) &&
           call->port_count <= graft_rim_of(graph, function, GRAFT_AT_RESULTS)->input_count;
}

static bool may_take(const inliner *in, const graft_call *call) {
    const graft_graph *graph = in->graph;
    const graft_node *node = graft_node_at(graph, call->node);
    if (in->taken[call->node].region != call->region ||
        !fits(graph, node, graft_own_input_count(graph, node) - 1, call->region))
        return false;
    if (graft_region_at(graph, call->region)->owner)
        return !(graft_region_at(graph, call->region)->state & GRAFT_REGION_FROZEN);
    return in->functions[call->region].is_movable && !in->refers[call->region] && graph->dialect.may_inline &&
           graph->dialect.may_inline(graph->dialect_state, graph, graft_node_id_of(call->node),
                                     (graft_region_id){call->region});
}

/* A node may name one function for several of its branches. */
static void choose_branches(inliner *in) {
    for (uint32_t i = 0, last = 0; i < in->calls.calls.count; i++) {
        const graft_call *call = &in->calls.calls.items[i];
        in->chosen[i] = call->node != last && may_take(in, call);
        last = in->chosen[i] ? call->node : last;
    }
}

static graft_status choose(inliner *in, uint32_t index, graft_error *err) {
    const graft_graph *graph = in->graph;
    const graft_call *call = &in->calls.calls.items[index];
    const graft_node *node = graft_node_at(graph, call->node);
    bool runs_more = (index && call[-1].node == call->node) ||
                     (index + 1 < in->calls.calls.count && call[1].node == call->node);
    bool is_picked = !in->only.list.count || GRAFT_FIND_KEY(&in->only, call->node);
    if (runs_more || !is_picked || !in->functions[call->region].is_movable ||
        !fits(graph, node, node->input_count, call->region) ||
        graft_region_at(graph, node->region)->state & GRAFT_REGION_FROZEN)
        return GRAFT_OK;
    in->chosen[index] = node->traits & GRAFT_TRAIT_MARKED && !in->keeps_segments;
    if (node->traits & GRAFT_TRAIT_MARKED || !in->all)
        return GRAFT_OK;
    bool waits = false,
         is_plain =
             graph->dialect.may_inline
                 ? graph->dialect.may_inline(graph->dialect_state, graph, graft_node_id_of(call->node),
                                             (graft_region_id){call->region})
                 : graft_string_equal(graft_op_of(graph, node), graft_region_at(graph, call->region)->name);
    /* If the caller's caller left out an attribute that is handed on, the function's default would have to
     * take its place. */
    if (is_plain && node->region != GRAFT_MAIN && in->refers[node->region])
        GRAFT_TRY(refers_to_attrs(graph, call->node, &waits, err));
    in->goes_on |= waits;
    in->chosen[index] = is_plain && !waits;
    return GRAFT_OK;
}

typedef struct bulk {
    uint64_t nodes, name_bytes, wiring_bytes;
} bulk;

static bulk bulk_of(const graft_graph *graph, uint32_t region) {
    bulk own = {0};
    GRAFT_EACH_NODE (id, graph, region) {
        const graft_node *node = graft_node_at(graph, id);
        own.nodes++;
        own.name_bytes += graft_node_label(graph, graft_node_id_of(id)).size;
        own.wiring_bytes +=
            graft_edge_count(node) * sizeof(graft_edge) + node->port_count * sizeof(graft_port_record);
    }
    return own;
}

/* Functions that each call the next twice double in size at every step, and a node gets a longer name for
 * each call around it, so the cost is worked out first. */
static graft_status check_growth(const inliner *in, graft_error *err) {
    enum { MOST_GIB = 2 };
    const graft_graph *graph = in->graph;
    const graft_groups *by_caller = &in->calls.by_caller;
    uint64_t nodes = 0, bytes = 0;
    bulk *bulks;
    GRAFT_NEED(GRAFT_ZEROED(in->scratch, bulks, in->region_count));
    for (uint32_t i = 0; i + 1 < in->region_count; i++) {
        uint32_t region = in->order[i];
        bulks[region] = bulk_of(graph, region);
        for (uint32_t at = by_caller->first[region]; at < by_caller->first[region + 1]; at++) {
            const graft_call *call = &in->calls.calls.items[by_caller->items[at]];
            const graft_region *callee = graft_region_at(graph, call->region);
            bool chosen = in->chosen[by_caller->items[at]];
            bulk inner = chosen || callee->owner ? bulks[call->region] : (bulk){0};
            if (chosen && in->functions[call->region].callers_left > 1) {
                nodes += inner.nodes;
                bytes += inner.name_bytes + inner.wiring_bytes;
            }
            if (chosen && !(graft_node_at(graph, call->node)->traits & GRAFT_TRAIT_MARKED)) {
                uint64_t prefixes =
                    inner.nodes * (graft_node_label(graph, graft_node_id_of(call->node)).size + 1);
                inner.name_bytes += prefixes;
                bytes += prefixes;
            }
            if (nodes > GRAFT_MAX_INLINED_NODES || bytes > (uint64_t)MOST_GIB << 30)
                return graft_fail(err, GRAFT_ERR_LIMIT,
                                  "expanding the calls of \"%.*s\" would add more than the limit of %d "
                                  "nodes, or of %d GiB of names and edges",
                                  GRAFT_FMT(callee->name), GRAFT_MAX_INLINED_NODES, MOST_GIB);
            bulks[region].nodes += inner.nodes;
            bulks[region].name_bytes += inner.name_bytes;
            bulks[region].wiring_bytes += inner.wiring_bytes;
        }
    }
    return GRAFT_OK;
}

/* A node is renamed for each call that it leaves, and undoing needs its old names. Level by level, a deep
 * nest would so take memory cubic in its depth. So a round flattens only bands of a few levels, and leaves
 * the calls between them to the next one, whose nest is that many times shallower (tree contraction). */
static bool put_off_deep_calls(inliner *in) {
    enum { MOST_LEVELS = 8 };
    const graft_groups *by_caller = &in->calls.by_caller;
    struct band {
        uint32_t levels; /* How many calls its deepest node leaves in this round. */
        bool is_unfinished;
    } * bands; /* By region id. */
    if (!GRAFT_ZEROED(in->scratch, bands, in->region_count))
        return false;
    for (uint32_t i = 0; i + 1 < in->region_count; i++) {
        uint32_t region = in->order[i];
        for (uint32_t at = by_caller->first[region]; at < by_caller->first[region + 1]; at++) {
            const graft_call *call = &in->calls.calls.items[by_caller->items[at]];
            bool *chosen = &in->chosen[by_caller->items[at]];
            if (!*chosen && !graft_region_at(in->graph, call->region)->owner)
                continue;
            /* A segment's nodes keep their names, by which its stubs find them. */
            bool renames = *chosen && !(graft_node_at(in->graph, call->node)->traits & GRAFT_TRAIT_MARKED);
            struct band inner = bands[call->region];
            /* The main graph goes last: there, a call that nothing reads would count as an output. */
            if (renames && (++inner.levels > MOST_LEVELS || (region == GRAFT_MAIN && inner.is_unfinished))) {
                *chosen = false;
                in->goes_on = bands[region].is_unfinished = true;
                continue;
            }
            bands[region].is_unfinished |= inner.is_unfinished;
            if (inner.levels > bands[region].levels)
                bands[region].levels = inner.levels;
        }
    }
    return true;
}

/* The new nodes were added last. Those of each call now go where it stood. */
static bool place_nodes(graft_inline_site *site, const replacements *done) {
    const graft_u32_vec stored = graft_region_at(site->graph, site->region)->order;
    uint32_t *replaced; /* By position, from 1. */
    graft_u32_vec order;
    if (!GRAFT_ZEROED(site->scratch, replaced, site->interface.mark_count) ||
        !graft_new_order(site->graph, site->region, stored.count, &order))
        return false;
    for (uint32_t i = 0; i < done->count; i++)
        replaced[done->items[i].position] = i + 1;
    for (uint32_t position = GRAFT_AT_FIRST; position < site->interface.mark_count; position++) {
        replacement run = replaced[position] ? done->items[replaced[position] - 1]
                                             : (replacement){position, position, position + 1};
        for (uint32_t at = run.first; at < run.end; at++)
            if (stored.items[at])
                order.items[order.count++] = stored.items[at];
    }
    return graft_write_order(site->graph, site->region, order);
}

static graft_status expand(inliner *in, graft_inline_site *site, graft_call call, graft_error *err) {
    function_facts *facts = &in->functions[call.region];
    graft_arena scratch;
    graft_arena_init(&scratch, in->scratch->allocator);
    bool is_body = graft_region_at(in->graph, call.region)->owner;
    uint32_t function = !is_body && (--facts->callers_left || facts->stays)
                            ? graft_clone_function(in->graph, call.region, &scratch)
                            : call.region;
    graft_status status =
        function && (!in->taken || graft_open_branch(in->graph, call.node, in->taken[call.node]))
            ? GRAFT_OK
            : graft_no_memory(err);
    if (function && !in->taken && in->refers[call.region] &&
        !(graft_node_at(in->graph, call.node)->traits & GRAFT_TRAIT_MARKED))
        status = graft_bind_attrs(in->graph, call.node, function, &scratch, err);
    if (status == GRAFT_OK)
        status =
            graft_expand_call(site, call.node, function, in->calls.effects[call.region] != 0, &scratch, err);
    graft_arena_release(&scratch);
    in->count++;
    return status;
}

static graft_status expand_in(inliner *in, graft_inline_site *site, graft_error *err) {
    graft_graph *graph = in->graph;
    const graft_groups *by_caller = &in->calls.by_caller;
    replacements done = {0};
    GRAFT_VEC(uint64_t) keys = {0};
    for (uint32_t at = by_caller->first[site->region]; at < by_caller->first[site->region + 1]; at++) {
        uint32_t index = by_caller->items[at];
        uint64_t position = graft_node_at(graph, in->calls.calls.items[index].node)->position;
        GRAFT_NEED(!in->chosen[index] || GRAFT_PUSH(site->scratch, &keys, position << 32 | index));
    }
    if (!keys.count)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_RESERVE(site->scratch, &keys, keys.count));
    graft_sort_keys(keys.items, keys.count, keys.items + keys.count);
    GRAFT_TRY(graft_interface_of(graph, site->region, site->scratch, &site->interface, err));
    GRAFT_TRY(graft_branches_of(graph, site->region, site->scratch, &site->branches, err));
    for (uint32_t i = 0; i < keys.count; i++) {
        graft_call call = in->calls.calls.items[(uint32_t)keys.items[i]];
        replacement run = {(uint32_t)(keys.items[i] >> 32),
                           graft_region_at(graph, site->region)->order.count};
        /* Feeding one output would leave the others, and the effects, to an exit that no longer runs. */
        if (graft_marks_of(&site->interface, graft_node_at(graph, call.node)) & GRAFT_FED &&
            graft_names_nodes(graph))
            continue;
        GRAFT_TRY(expand(in, site, call, err));
        run.end = graft_region_at(graph, site->region)->order.count;
        GRAFT_NEED(GRAFT_PUSH(site->scratch, &done, run));
    }
    GRAFT_NEED(graft_tidy_all(graph, &site->untidy, site->scratch) &&
               (!done.count || place_nodes(site, &done)));
    return site->needs_sort ? graft_region_sort(graph, (graft_region_id){site->region}, NULL, 0, err)
                            : GRAFT_OK;
}

/* Whether it can matter anywhere which inputs a node waits for. */
static bool has_effects_or_branches(const graft_graph *graph) {
    uint32_t traits = 0;
    for (uint32_t id = 1; graft_runs_on_demand(graph) && id < graph->nodes.count; id++)
        traits |= graft_node_at(graph, id)->region ? graft_node_at(graph, id)->traits : 0;
    return traits & (GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS);
}

static bool is_segment(const inliner *in, uint32_t region) {
    const graft_groups *by_callee = &in->calls.by_callee;
    for (uint32_t at = by_callee->first[region]; at < by_callee->first[region + 1]; at++)
        if (graft_node_at(in->graph, in->calls.calls.items[by_callee->items[at]].node)->traits &
            GRAFT_TRAIT_MARKED)
            return true;
    return false;
}

static graft_status run_round(inliner *in, graft_error *err) {
    for (size_t i = 0; i < in->picked_count; i++)
        GRAFT_NEED(GRAFT_INTERN_KEY(in->scratch, &in->only, in->picked[i].raw));
    in->region_count = in->graph->regions.count;
    GRAFT_TRY(graft_call_graph_of(in->graph, in->scratch, &in->calls, err));
    GRAFT_NEED(classify_functions(in) && GRAFT_ZEROED(in->scratch, in->chosen, in->calls.calls.count));
    GRAFT_TRY(find_references(in, err));
    if (in->taken)
        choose_branches(in);
    for (uint32_t i = 0; !in->taken && i < in->calls.calls.count; i++)
        GRAFT_TRY(choose(in, i, err));
    GRAFT_TRY(check_growth(in, err));
    GRAFT_NEED(put_off_deep_calls(in));
    bool is_ordered = has_effects_or_branches(in->graph);
    for (uint32_t i = 0; i + 1 < in->region_count; i++) {
        graft_arena scratch;
        graft_arena_init(&scratch, in->scratch->allocator);
        graft_inline_site site = {in->graph, in->order[i], &scratch,
                                  .has_effects = in->calls.effects[in->order[i]] != 0,
                                  .may_lose_gate = is_ordered && is_segment(in, in->order[i])};
        graft_status status = expand_in(in, &site, err);
        graft_arena_release(&scratch);
        GRAFT_TRY(status);
    }
    return GRAFT_OK;
}

graft_status graft_inline_branches(graft_graph *graph, const graft_taken_branch *taken, size_t *count,
                                   graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    inliner in = {graph, .all = true, .taken = taken, .scratch = &scratch};
    graft_status status = run_round(&in, err);
    graft_arena_release(&scratch);
    *count += in.count;
    return status;
}

graft_status graft_inline(graft_graph *graph, const graft_inline_options *options, size_t *out_count,
                          graft_error *err) {
    GRAFT_REQUIRE(graph);
    graft_inline_options own;
    GRAFT_TRY(graft_read_options(&own, sizeof own, options, err));
    GRAFT_REQUIRE_ITEMS(own.calls, own.call_count);
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = GRAFT_OK;
    size_t count = 0;
    for (bool goes_on = true; goes_on && status == GRAFT_OK;) {
        inliner in = {graph,
                      own.all,
                      own.keep_segments,
                      .picked = own.calls,
                      .picked_count = own.call_count,
                      .scratch = &scratch};
        status = run_round(&in, err);
        graft_arena_release(&scratch);
        count += in.count;
        goes_on = in.goes_on && in.count;
    }
    if (out_count)
        *out_count = status == GRAFT_OK ? count : 0;
    return graft_graph_end(graph, transaction, status);
}
