/* A runtime that works on demand runs only what the fetched outputs need. A call runs whole, so it could ask
 * for an input, fire an effect or wait on a queue that those outputs never needed. */
#include "segment/context.h"

typedef enum direction { DOWNSTREAM, UPSTREAM } direction;

/* What passes along an edge whose source is fed. */
typedef enum feed_rule { FEEDS_UNUSED, FEEDS_CUT, FEEDS_NAMED } feed_rule;

typedef struct spreading {
    graft_contexts *contexts;
    const graft_tuples *feeds; /* Fed ports with something upstream. Numbered from 1. */
    feed_rule rule;
    uint32_t *sets;
    graft_u32_vec pending; /* Nodes whose set grew after their turn. */
    bool sweeping;
} spreading;

static uint32_t feed_token(graft_contexts *contexts, uint32_t feed) {
    return graft_set_of(&contexts->sets, contexts->interface->mark_count + feed);
}

static void pass_along(spreading *s, const graft_edge *edge, uint32_t set, uint32_t target) {
    graft_contexts *contexts = s->contexts;
    const graft_graph *graph = contexts->graph;
    uint32_t feed = s->rule ? graft_tuple_find(s->feeds, (graft_tuple){edge->from, edge->port}) : 0;
    if (feed)
        set = s->rule == FEEDS_NAMED && set ? feed_token(contexts, feed) : 0;
    uint32_t *there = &s->sets[graft_node_at(graph, target)->position], before = *there;
    *there = graft_set_union(&contexts->sets, before, set);
    if (*there != before && !contexts->sets.failed &&
        (!s->sweeping ||
         graft_is_back_edge(graft_node_at(graph, edge->from), graft_node_at(graph, edge->to))))
        contexts->sets.failed = !GRAFT_PUSH(contexts->scratch, &s->pending, target);
}

static void pass_on(spreading *s, uint32_t id, direction way) {
    const graft_graph *graph = s->contexts->graph;
    const graft_node *node = graft_node_at(graph, id);
    uint32_t set = s->sets[node->position];
    if (way == UPSTREAM) {
        for (const graft_edge *edge = graft_edges_of(graph, node), *end = edge + graft_edge_count(node);
             edge < end; edge++)
            pass_along(s, edge, set, edge->from);
        return;
    }
    for (uint32_t index = 0; index <= node->port_count; index++) {
        uint32_t first = index < node->port_count ? graph->ports.items[node->first_port + index].first_reader
                                                  : node->first_waiter;
        GRAFT_EACH_EDGE_FROM (edge, graph, first)
            pass_along(s, &graph->edges.items[edge], set, graph->edges.items[edge].to);
    }
}

/* Gives each node the union of the seeds that reach it, around loops too. NULL when out of memory. */
static uint32_t *spread(graft_contexts *contexts, const uint32_t *seeds, direction way,
                        const graft_tuples *feeds, feed_rule rule) {
    const graft_u32_vec *order = &contexts->order;
    spreading s = {contexts, feeds, rule, .sweeping = true};
    if (!seeds || !(s.sets = graft_arena_copy(contexts->scratch, seeds, contexts->interface->mark_count,
                                              sizeof *seeds)))
        return NULL;
    for (uint32_t i = 0; i < order->count; i++)
        pass_on(&s, order->items[way == DOWNSTREAM ? i : order->count - 1 - i], way);
    s.sweeping = false;
    for (uint32_t i = 0; i < s.pending.count; i++)
        pass_on(&s, s.pending.items[i], way);
    return contexts->sets.failed ? NULL : s.sets;
}

/* A set of its own for each node with one of the traits, or with one of the marks. */
static uint32_t *seed_nodes(graft_contexts *contexts, uint32_t traits, unsigned marks, uint32_t *count) {
    uint32_t *seeds = graft_context_array(contexts);
    for (uint32_t i = 0; seeds && i < contexts->order.count; i++) {
        uint32_t id = contexts->order.items[i];
        const graft_node *node = graft_node_at(contexts->graph, id);
        if (graft_deep_traits(contexts->graph, contexts->calls, id) & traits ||
            graft_marks_of(contexts->interface, node) & marks)
            seeds[node->position] = graft_set_of(&contexts->sets, (*count)++);
    }
    return seeds;
}

static bool find_inner_feeds(graft_contexts *contexts, graft_tuples *feeds) {
    const graft_graph *graph = contexts->graph;
    const graft_interface *interface = contexts->interface;
    bool allocated = true;
    for (uint32_t i = 0; i < interface->feeds.count; i++) {
        graft_port port = interface->feeds.items[i].port;
        const graft_node *node = graft_node_at(graph, port.node.raw);
        if (graft_edge_count(node) || !(node->traits & (GRAFT_TRAIT_INPUT | GRAFT_TRAIT_CONSTANT)))
            allocated &=
                graft_tuple_intern(contexts->scratch, feeds, (graft_tuple){port.node.raw, port.index}) != 0;
    }
    /* An input with a default can be fed without being declared. */
    for (uint32_t i = 0; i < contexts->order.count; i++) {
        const graft_node *node = graft_node_at(graph, contexts->order.items[i]);
        if (node->traits & GRAFT_TRAIT_INPUT && graft_edge_count(node))
            allocated &=
                graft_tuple_intern(contexts->scratch, feeds, (graft_tuple){contexts->order.items[i], 0}) != 0;
    }
    return allocated;
}

/* Gives each fetched node the number of its root. A root is a signature, or all the separately fetched nodes
 * that need the same inputs and effects. Signatures with the same outputs end up needing the same nodes. */
static uint32_t *seed_roots(graft_contexts *contexts, const graft_tuples *feeds, feed_rule rule) {
    const graft_graph *graph = contexts->graph;
    const graft_interface *interface = contexts->interface;
    uint32_t *seeds = graft_context_array(contexts), *needs = NULL, *needs_when_fed = NULL, needed = 0;
    graft_tuples roots = {0};
    for (uint32_t i = 0; seeds && i < interface->fetches.count; i++) {
        graft_exposed fetch = interface->fetches.items[i];
        uint32_t position = graft_node_at(graph, fetch.port.node.raw)->position;
        if (!fetch.signature && !needs) {
            const uint32_t *sources =
                seed_nodes(contexts, GRAFT_TRAIT_INPUT | GRAFT_EFFECT_TRAITS, GRAFT_FED, &needed);
            needs = spread(contexts, sources, DOWNSTREAM, feeds, FEEDS_UNUSED);
            needs_when_fed =
                feeds->list.count ? spread(contexts, sources, DOWNSTREAM, feeds, FEEDS_NAMED) : needs;
            if (!needs || !needs_when_fed)
                return NULL;
        }
        graft_tuple key = fetch.signature ? (graft_tuple){fetch.signature}
                                          : (graft_tuple){0, needs[position], needs_when_fed[position]};
        uint32_t root = graft_tuple_intern(contexts->scratch, &roots, key);
        if (!root)
            return NULL;
        /* Numbered above the feeds, which take the numbers from mark_count on. */
        uint32_t element = root < interface->mark_count ? root : root + feeds->list.count + 1;
        /* A fetched tensor that is fed needs nothing. */
        uint32_t index = fetch.port.index == GRAFT_WHOLE_NODE ? 0 : fetch.port.index;
        uint32_t feed = rule ? graft_tuple_find(feeds, (graft_tuple){fetch.port.node.raw, index}) : 0;
        bool all_fed = feed && (fetch.port.index != GRAFT_WHOLE_NODE ||
                                graft_node_at(graph, fetch.port.node.raw)->port_count == 1);
        uint32_t set = graft_set_union(&contexts->sets, all_fed ? 0 : graft_set_of(&contexts->sets, element),
                                       feed && rule == FEEDS_NAMED ? feed_token(contexts, feed) : 0);
        seeds[position] = graft_set_union(&contexts->sets, seeds[position], set);
    }
    return seeds;
}

/* With no feeds, every node leads to a sink, so it is enough that all sinks are alike. They are if there is
 * only one, or if all that they could need is one input. */
static bool sinks_are_one_root(const graft_contexts *contexts) {
    const graft_interface *interface = contexts->interface;
    uint32_t traits = contexts->support->region_traits[contexts->region], sources = 0;
    if (contexts->graph->declared || traits & (GRAFT_FLOW_TRAITS | GRAFT_EFFECT_TRAITS) ||
        !interface->fetches.count)
        return false;
    for (uint32_t i = 0; i < contexts->order.count; i++) {
        const graft_node *node = graft_node_at(contexts->graph, contexts->order.items[i]);
        if (node->traits & GRAFT_TRAIT_INPUT && graft_edge_count(node))
            return false;
        sources += !graft_edge_count(node) && (node->port_count || !graft_is_rim(node));
    }
    return interface->fetches.count == 1 || sources == 1;
}

/* The roots that need each node. A function is one root: its results and its effects. */
static uint32_t *find_roots(graft_contexts *contexts, const graft_tuples *feeds, feed_rule rule) {
    uint32_t *seeds = seed_roots(contexts, feeds, rule), whole = graft_set_of(&contexts->sets, 0);
    if (!seeds)
        return NULL;
    seeds[GRAFT_AT_RESULTS] = whole;
    for (uint32_t i = 0; contexts->region != GRAFT_MAIN && i < contexts->order.count; i++)
        if (graft_deep_traits(contexts->graph, contexts->calls, contexts->order.items[i]) &
            GRAFT_EFFECT_TRAITS)
            seeds[graft_node_at(contexts->graph, contexts->order.items[i])->position] = whole;
    return spread(contexts, seeds, UPSTREAM, feeds, rule);
}

/* A runtime's optimiser may rewrite a reader right through a fed node, unless that reader is fetched. Behind
 * a stub it would not be, and the feed would be ignored. */
static void hold_fetched_readers(graft_contexts *contexts, const graft_tuples *feeds) {
    const graft_graph *graph = contexts->graph;
    for (const graft_tuple *feed = feeds->list.items; feed < feeds->list.items + feeds->list.count; feed++) {
        if (graft_node_at(graph, feed->a)->traits & GRAFT_TRAIT_INPUT || feed->b == GRAFT_WHOLE_NODE)
            continue;
        GRAFT_EACH_READER (edge, graph, graft_port_at(feed->a, feed->b)) {
            uint32_t reader = graph->edges.items[edge].to;
            if (graft_marks_of(contexts->interface, graft_node_at(graph, reader)) & GRAFT_FETCHED)
                graft_exclude(contexts->support, reader, GRAFT_REASON_READS_FEED);
        }
    }
}

/* An optimiser drops a control edge when another path orders its ends, even a path through a node that is
 * then fed. A call must not make such a path, so its nodes have the same feeds before them and the same
 * after. */
static bool split_around_feeds(graft_contexts *contexts, const graft_tuples *feeds) {
    uint32_t *seeds = graft_context_array(contexts);
    for (uint32_t i = 0; seeds && i < feeds->list.count; i++)
        seeds[graft_node_at(contexts->graph, feeds->list.items[i].a)->position] =
            graft_set_of(&contexts->sets, i);
    const uint32_t *before = spread(contexts, seeds, DOWNSTREAM, NULL, FEEDS_UNUSED),
                   *after = spread(contexts, seeds, UPSTREAM, NULL, FEEDS_UNUSED);
    return before && after && graft_split_contexts(contexts, before, after);
}

graft_status graft_split_by_demand(graft_contexts *contexts, graft_error *err) {
    const graft_graph *graph = contexts->graph;
    if (sinks_are_one_root(contexts))
        return GRAFT_OK;
    graft_tuples feeds = {0};
    GRAFT_NEED(find_inner_feeds(contexts, &feeds));
    const uint32_t *roots = find_roots(contexts, &feeds, FEEDS_UNUSED),
                   *stored = graft_region_at(graph, contexts->region)->order.items;
    GRAFT_NEED(roots && graft_split_contexts(contexts, roots, NULL));
    for (uint32_t position = GRAFT_AT_FIRST; position < contexts->interface->mark_count; position++)
        if (!roots[position] && stored[position])
            graft_exclude(contexts->support, stored[position], GRAFT_REASON_NOT_NEEDED);
    if (!feeds.list.count)
        return GRAFT_OK;

    hold_fetched_readers(contexts, &feeds);
    GRAFT_NEED(
        !(contexts->support->region_traits[contexts->region] & (GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS)) ||
        split_around_feeds(contexts, &feeds));
    /* Any of the feeds may be used. That matters to the nodes that some root reaches only through one. */
    const uint32_t *past_feeds = find_roots(contexts, &feeds, FEEDS_CUT);
    uint32_t *through_feeds = find_roots(contexts, &feeds, FEEDS_NAMED);
    GRAFT_NEED(past_feeds && through_feeds);
    for (uint32_t position = 0; position < contexts->interface->mark_count; position++)
        through_feeds[position] = past_feeds[position] == roots[position] ? 0 : through_feeds[position];
    GRAFT_NEED(graft_split_contexts(contexts, through_feeds, NULL));
    return GRAFT_OK;
}

/* A node that a blocking node waits for must not come to wait for any blocking node that it did not before.
 */
graft_status graft_split_by_blocking(graft_contexts *contexts, graft_error *err) {
    uint32_t count = 0, *blockers = seed_nodes(contexts, GRAFT_TRAIT_BLOCKING, 0, &count);
    if (count < 2)
        return blockers ? GRAFT_OK : graft_no_memory(err);
    uint32_t *waits_for = spread(contexts, blockers, DOWNSTREAM, NULL, FEEDS_UNUSED);
    uint32_t *holds_up = spread(contexts, blockers, UPSTREAM, NULL, FEEDS_UNUSED);
    GRAFT_NEED(waits_for && holds_up);
    bool at_risk = false;
    for (uint32_t i = 0; i < contexts->order.count; i++) {
        uint32_t id = contexts->order.items[i], position = graft_node_at(contexts->graph, id)->position;
        /* Earlier calls count, or a second partition would find classes other than the first did. */
        at_risk |= holds_up[position] && (contexts->support->backends[id] ||
                                          graft_node_at(contexts->graph, id)->traits & GRAFT_TRAIT_MARKED);
        if (!holds_up[position] && waits_for[position])
            waits_for[position] = UINT32_MAX;
    }
    GRAFT_NEED(!at_risk || graft_split_contexts(contexts, waits_for, NULL));
    return GRAFT_OK;
}
