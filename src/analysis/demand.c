/* Sets are spread along the edges until nothing changes: one sweep in order, then a worklist for loops. */
#include "analysis/demand.h"

#include "base/sets.h"

typedef struct analysis {
    graft_demand_query in;
    graft_sets sets;
} analysis;

static uint32_t *new_array(const analysis *a) {
    return graft_arena_zeroed(a->in.scratch, a->in.interface->mark_count, sizeof(uint32_t));
}

typedef enum direction { DOWNSTREAM, UPSTREAM } direction;

/* What passes along an edge whose source is fed. */
typedef enum feed_rule { FEEDS_UNUSED, FEEDS_CUT, FEEDS_NAMED } feed_rule;

typedef struct spreading {
    analysis *analysis;
    const graft_tuples *feeds; /* Fed ports with something upstream. Numbered from 1. */
    feed_rule rule;
    uint32_t *sets;
    graft_u32_vec pending; /* Nodes whose set grew after their turn. */
    bool sweeping;
} spreading;

static uint32_t feed_token(analysis *a, uint32_t feed) {
    return graft_set_of(&a->sets, a->in.interface->mark_count + feed);
}

static void pass_along(spreading *s, const graft_edge *edge, uint32_t set, uint32_t target) {
    analysis *a = s->analysis;
    const graft_graph *graph = a->in.graph;
    uint32_t feed = s->rule ? graft_tuple_find(s->feeds, (graft_tuple){edge->from, edge->port}) : 0;
    if (feed)
        set = s->rule == FEEDS_NAMED && set ? feed_token(a, feed) : 0;
    uint32_t *there = &s->sets[graft_node_at(graph, target)->position], before = *there;
    *there = graft_set_union(&a->sets, before, set);
    if (*there != before && !a->sets.failed &&
        (!s->sweeping ||
         graft_is_back_edge(graft_node_at(graph, edge->from), graft_node_at(graph, edge->to))))
        a->sets.failed = !GRAFT_PUSH(a->in.scratch, &s->pending, target);
}

static void pass_on(spreading *s, uint32_t id, direction way) {
    const graft_graph *graph = s->analysis->in.graph;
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
static uint32_t *spread(analysis *a, const uint32_t *seeds, direction way, const graft_tuples *feeds,
                        feed_rule rule) {
    const graft_u32_vec *order = &a->in.order;
    spreading s = {a, feeds, rule, .sweeping = true};
    if (!seeds ||
        !(s.sets = graft_arena_copy(a->in.scratch, seeds, a->in.interface->mark_count, sizeof *seeds)))
        return NULL;
    for (uint32_t i = 0; i < order->count; i++)
        pass_on(&s, order->items[way == DOWNSTREAM ? i : order->count - 1 - i], way);
    s.sweeping = false;
    for (uint32_t i = 0; i < s.pending.count; i++)
        pass_on(&s, s.pending.items[i], way);
    return a->sets.failed ? NULL : s.sets;
}

/* A set of its own for each node with one of the traits, or with one of the marks. */
static uint32_t *seed_nodes(analysis *a, uint32_t traits, unsigned marks, uint32_t *count) {
    uint32_t *seeds = new_array(a);
    for (uint32_t i = 0; seeds && i < a->in.order.count; i++) {
        uint32_t id = a->in.order.items[i];
        const graft_node *node = graft_node_at(a->in.graph, id);
        if (graft_deep_traits(a->in.graph, a->in.calls, id) & traits ||
            graft_marks_of(a->in.interface, node) & marks)
            seeds[node->position] = graft_set_of(&a->sets, (*count)++);
    }
    return seeds;
}

static bool add_feed(analysis *a, graft_tuples *feeds, graft_demand *demand, graft_port port) {
    uint32_t number = graft_tuple_intern(a->in.scratch, feeds, (graft_tuple){port.node.raw, port.index});
    return number &&
           (number <= demand->inner_feeds.count || GRAFT_PUSH(a->in.scratch, &demand->inner_feeds, port));
}

static bool find_inner_feeds(analysis *a, graft_tuples *feeds, graft_demand *demand) {
    const graft_graph *graph = a->in.graph;
    const graft_interface *interface = a->in.interface;
    bool allocated = true;
    for (uint32_t i = 0; i < interface->feeds.count; i++) {
        graft_port port = interface->feeds.items[i].port;
        const graft_node *node = graft_node_at(graph, port.node.raw);
        if (graft_edge_count(node) || !(node->traits & (GRAFT_TRAIT_INPUT | GRAFT_TRAIT_CONSTANT)))
            allocated &= add_feed(a, feeds, demand, port);
    }
    /* An input with a default can be fed without being declared. */
    for (uint32_t i = 0; i < a->in.order.count; i++) {
        const graft_node *node = graft_node_at(graph, a->in.order.items[i]);
        if (node->traits & GRAFT_TRAIT_INPUT && graft_edge_count(node))
            allocated &= add_feed(a, feeds, demand, graft_port_at(a->in.order.items[i], 0));
    }
    return allocated;
}

/* Gives each fetched node the number of its root. A root is a signature, or all the separately fetched nodes
 * that need the same inputs and effects. Signatures with the same outputs end up needing the same nodes. */
static uint32_t *seed_roots(analysis *a, const graft_tuples *feeds, feed_rule rule) {
    const graft_graph *graph = a->in.graph;
    const graft_interface *interface = a->in.interface;
    uint32_t *seeds = new_array(a), *needs = NULL, *needs_when_fed = NULL, needed = 0;
    graft_tuples roots = {0};
    for (uint32_t i = 0; seeds && i < interface->fetches.count; i++) {
        graft_exposed fetch = interface->fetches.items[i];
        uint32_t position = graft_node_at(graph, fetch.port.node.raw)->position;
        if (!fetch.signature && !needs) {
            const uint32_t *sources =
                seed_nodes(a, GRAFT_TRAIT_INPUT | GRAFT_EFFECT_TRAITS, GRAFT_FED, &needed);
            needs = spread(a, sources, DOWNSTREAM, feeds, FEEDS_UNUSED);
            needs_when_fed = feeds->list.count ? spread(a, sources, DOWNSTREAM, feeds, FEEDS_NAMED) : needs;
            if (!needs || !needs_when_fed)
                return NULL;
        }
        graft_tuple key = fetch.signature ? (graft_tuple){fetch.signature}
                                          : (graft_tuple){0, needs[position], needs_when_fed[position]};
        uint32_t root = graft_tuple_intern(a->in.scratch, &roots, key);
        if (!root)
            return NULL;
        /* Numbered above the feeds, which take the numbers from mark_count on. */
        uint32_t element = root < interface->mark_count ? root : root + feeds->list.count + 1;
        /* A fetched tensor that is fed needs nothing. */
        uint32_t index = fetch.port.index == GRAFT_WHOLE_NODE ? 0 : fetch.port.index;
        uint32_t feed = rule ? graft_tuple_find(feeds, (graft_tuple){fetch.port.node.raw, index}) : 0;
        bool all_fed = feed && (fetch.port.index != GRAFT_WHOLE_NODE ||
                                graft_node_at(graph, fetch.port.node.raw)->port_count == 1);
        uint32_t set = graft_set_union(&a->sets, all_fed ? 0 : graft_set_of(&a->sets, element),
                                       feed && rule == FEEDS_NAMED ? feed_token(a, feed) : 0);
        seeds[position] = graft_set_union(&a->sets, seeds[position], set);
    }
    return seeds;
}

/* With no feeds, every node leads to a sink, so it is enough that all sinks are alike. They are if there is
 * only one, or if all that they could need is one input. */
static bool sinks_are_one_root(const analysis *a) {
    const graft_interface *interface = a->in.interface;
    uint32_t traits = a->in.traits, sources = 0;
    if (a->in.graph->declared || traits & (GRAFT_FLOW_TRAITS | GRAFT_EFFECT_TRAITS) ||
        !interface->fetches.count)
        return false;
    for (uint32_t i = 0; i < a->in.order.count; i++) {
        const graft_node *node = graft_node_at(a->in.graph, a->in.order.items[i]);
        if (node->traits & GRAFT_TRAIT_INPUT && graft_edge_count(node))
            return false;
        sources += !graft_edge_count(node) && (node->port_count || !graft_is_rim(node));
    }
    return interface->fetches.count == 1 || sources == 1;
}

/* The roots that need each node. A function is one root: its results and its effects. */
static uint32_t *find_roots(analysis *a, const graft_tuples *feeds, feed_rule rule) {
    uint32_t *seeds = seed_roots(a, feeds, rule), whole = graft_set_of(&a->sets, 0);
    if (!seeds)
        return NULL;
    seeds[GRAFT_AT_RESULTS] = whole;
    for (uint32_t i = 0; a->in.region != GRAFT_MAIN && i < a->in.order.count; i++)
        if (graft_deep_traits(a->in.graph, a->in.calls, a->in.order.items[i]) & GRAFT_EFFECT_TRAITS)
            seeds[graft_node_at(a->in.graph, a->in.order.items[i])->position] = whole;
    return spread(a, seeds, UPSTREAM, feeds, rule);
}

static bool find_feeds_around(analysis *a, graft_demand *demand) {
    uint32_t *seeds = new_array(a);
    for (uint32_t i = 0; seeds && i < demand->inner_feeds.count; i++)
        seeds[graft_node_at(a->in.graph, demand->inner_feeds.items[i].node.raw)->position] =
            graft_set_of(&a->sets, i);
    return (demand->feeds_before = spread(a, seeds, DOWNSTREAM, NULL, FEEDS_UNUSED)) &&
           (demand->feeds_after = spread(a, seeds, UPSTREAM, NULL, FEEDS_UNUSED));
}

graft_status graft_demand_of(const graft_demand_query *query, graft_demand *demand, graft_error *err) {
    analysis a = {*query, {query->scratch}};
    *demand = (graft_demand){0};
    if (sinks_are_one_root(&a))
        return GRAFT_OK;
    graft_tuples feeds = {0};
    GRAFT_NEED(find_inner_feeds(&a, &feeds, demand) &&
               (demand->roots = find_roots(&a, &feeds, FEEDS_UNUSED)));
    if (!feeds.list.count)
        return GRAFT_OK;
    GRAFT_NEED(!(query->traits & (GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS)) || find_feeds_around(&a, demand));
    /* Any of the feeds may be used. That matters to the nodes that some root reaches only through one. */
    const uint32_t *past_feeds = find_roots(&a, &feeds, FEEDS_CUT);
    uint32_t *through_feeds = find_roots(&a, &feeds, FEEDS_NAMED);
    GRAFT_NEED(past_feeds && through_feeds);
    for (uint32_t position = 0; position < query->interface->mark_count; position++)
        if (past_feeds[position] == demand->roots[position])
            through_feeds[position] = 0;
    demand->roots_through_feeds = through_feeds;
    return GRAFT_OK;
}

graft_status graft_blocking_of(const graft_demand_query *query, graft_blocking *blocking, graft_error *err) {
    analysis a = {*query, {query->scratch}};
    uint32_t count = 0, *blockers = seed_nodes(&a, GRAFT_TRAIT_BLOCKING, 0, &count);
    *blocking = (graft_blocking){0};
    GRAFT_NEED(blockers);
    GRAFT_NEED(count < 2 || ((blocking->waits_for = spread(&a, blockers, DOWNSTREAM, NULL, FEEDS_UNUSED)) &&
                             (blocking->holds_up = spread(&a, blockers, UPSTREAM, NULL, FEEDS_UNUSED))));
    return GRAFT_OK;
}
