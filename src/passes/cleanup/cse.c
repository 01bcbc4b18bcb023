/* Merges nodes that compute the same thing from the same inputs.
 *
 * Decoding attributes is the costly part, so it is put off until two nodes agree in everything else. */
#include "analysis/calls.h"
#include "analysis/values.h"
#include "base/sort.h"
#include "graph/dialect_flags.h"
#include "passes/cleanup/cleanup.h"
#include "passes/registry.h"

#define NEVER_MERGED                                                                                         \
    (GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS | GRAFT_TRAIT_RANDOM | GRAFT_TRAIT_INPUT | GRAFT_TRAIT_MARKED | \
     GRAFT_TRAIT_IMMOVABLE | GRAFT_TRAIT_HAS_BODY | GRAFT_TRAIT_ABSENT)

/* How many nodes ahead memory is asked for. */
enum { AHEAD = 12 };

typedef struct merger {
    graft_cleanup cleanup;
    graft_call_graph calls;
    uint32_t *own_gradients; /* By region id: not 0 if it, or what it runs, may have one. */
    bool *is_listed;         /* By node id: it is in `by_value`. */
    /* The rest is for one region. */
    graft_arena *scratch;
    graft_table by_edges, by_value[GRAFT_HASH_WHOLE + 1];
    graft_u32_vec untidy;
} merger;

static bool may_merge(const merger *m, uint32_t id) {
    const graft_graph *graph = m->cleanup.graph;
    const graft_node *node = graft_node_at(graph, id);
    unsigned marks = graft_cleanup_marks(&m->cleanup, node);
    /* A sink that gained readers would no longer count as an output. */
    if (graft_is_rim(node) || graft_deep_traits(graph, &m->calls, id) & NEVER_MERGED || marks & GRAFT_FED ||
        (marks && !m->cleanup.interface.signature_count && !graft_node_is_used(graph, id)))
        return false;
    if (graft_reads_ref(graph, node))
        return false;
    /* No stage can end at a tensor list, so two loops that shared an empty one could not be parted. */
    if (node->port_count && graft_is_opaque_value(graph, graft_port_at(id, 0)))
        return false;
    /* A hand-written gradient need not be linear: clipping a sum is not summing what was clipped. */
    if (node->traits & GRAFT_TRAIT_CALL && graft_bits_of_callees(&m->calls, id, m->own_gradients))
        return false;
    /* Merging could put a control edge beside a call's data edge, where the runtime drops it. */
    return !node->first_waiter || !graft_drops_parallel_control(graph) ||
           !((node->traits | graft_traits_of_readers(graph, node->first_waiter)) & GRAFT_CALL_LIKE);
}

static uint64_t key_of(const graft_edge *edge) {
    return (uint64_t)edge->from << 32 | edge->port;
}

/* The inputs from this slot on may come in any order. */
static uint32_t first_unordered(const graft_node *node) {
    return node->traits & GRAFT_TRAIT_COMMUTATIVE && node->input_count == 2 ? 0 : node->input_count;
}

static uint32_t hash_edges(const graft_graph *graph, const graft_node *node) {
    uint32_t hash = graft_hash_number((uint64_t)node->op << 32 | node->device),
             ordered = first_unordered(node);
    const graft_edge *edges = graft_edges_of(graph, node);
    for (uint32_t slot = 0; slot < graft_edge_count(node); slot++)
        hash = (slot < ordered ? hash * 31 : hash) + graft_hash_number(key_of(&edges[slot]));
    return graft_hash_number(hash);
}

static uint64_t *edge_keys(const graft_graph *graph, const graft_node *node, graft_arena *scratch) {
    uint64_t *keys;
    uint32_t count = graft_edge_count(node), ordered = first_unordered(node);
    if (!GRAFT_ALLOC(scratch, keys, 2 * (size_t)count))
        return NULL;
    for (uint32_t slot = 0; slot < count; slot++)
        keys[slot] = key_of(&graft_edges_of(graph, node)[slot]);
    graft_sort_keys(keys + ordered, count - ordered, keys + count);
    return keys;
}

/* An output without a name is one that the node does not compute. */
static bool has_same_outputs(const graft_graph *graph, uint32_t a, uint32_t b) {
    uint32_t count = graft_node_at(graph, a)->port_count;
    bool same = count == graft_node_at(graph, b)->port_count;
    for (uint32_t index = 0; same && index < count; index++)
        same = !graft_info_of(graph, graft_port_at(a, index))->name.size ==
               !graft_info_of(graph, graft_port_at(b, index))->name.size;
    return same;
}

/* Whether their attributes are the same bytes of the file, which spares decoding them. */
static bool are_stored_alike(const graft_graph *graph, uint32_t first, uint32_t second) {
    const graft_node *a = graft_node_at(graph, first), *b = graft_node_at(graph, second);
    return graph->codec && graph->codec->marks_attrs && a->source_mark && b->source_mark && !a->extra &&
           !b->extra &&
           graft_string_equal(graft_string_from(graft_source_of(a), a->source_mark),
                              graft_string_from(graft_source_of(b), b->source_mark));
}

static graft_status is_duplicate(const graft_graph *graph, uint32_t id, uint32_t other_id,
                                 graft_arena *scratch, bool *same, graft_error *err) {
    const graft_node *node = graft_node_at(graph, id), *other = graft_node_at(graph, other_id);
    *same = node->op == other->op && node->device == other->device &&
            node->input_count == other->input_count && node->control_count == other->control_count &&
            has_same_outputs(graph, id, other_id);
    if (!*same)
        return GRAFT_OK;
    const uint64_t *keys = edge_keys(graph, node, scratch), *other_keys = edge_keys(graph, other, scratch);
    GRAFT_NEED(keys && other_keys);
    *same = !memcmp(keys, other_keys, graft_edge_count(node) * sizeof *keys);
    if (!*same || are_stored_alike(graph, id, other_id))
        return GRAFT_OK;
    graft_values values, other_values;
    GRAFT_TRY(graft_values_of(graph, id, scratch, &values, err));
    GRAFT_TRY(graft_values_of(graph, other_id, scratch, &other_values, err));
    *same = graft_values_equal(values, other_values);
    return GRAFT_OK;
}

/* Finds an equal node in the table for this depth, or else lists this one and leaves *original 0. Only the
 * first node with given samples is listed by them. The others are listed by their whole values, so that many
 * nearly equal constants are not all compared with each other. */
static graft_status find_or_list(merger *m, uint32_t id, uint32_t edge_hash, graft_hash_depth depth,
                                 graft_arena *scratch, uint32_t *original, graft_error *err) {
    graft_table *table = &m->by_value[depth];
    uint32_t hash = edge_hash;
    GRAFT_TRY(graft_hash_values(m->cleanup.graph, id, depth, scratch, &hash, err));
    GRAFT_NEED(graft_table_reserve(m->scratch, table, 1));
    graft_probe probe = graft_table_probe(table, hash);
    for (bool same; (*original = graft_probe_next(&probe));) {
        GRAFT_TRY(is_duplicate(m->cleanup.graph, id, *original, scratch, &same, err));
        if (same)
            return GRAFT_OK;
        if (depth == GRAFT_HASH_SAMPLES)
            return find_or_list(m, id, edge_hash, GRAFT_HASH_WHOLE, scratch, original, err);
    }
    graft_table_put(table, &probe, id);
    m->is_listed[id] = true;
    return GRAFT_OK;
}

/* `first` is the earliest node with the same hash of its edges. */
static graft_status find_among_like(merger *m, uint32_t id, uint32_t first, uint32_t hash,
                                    graft_arena *scratch, uint32_t *original, graft_error *err) {
    bool same = false;
    if (are_stored_alike(m->cleanup.graph, id, first))
        GRAFT_TRY(is_duplicate(m->cleanup.graph, id, first, scratch, &same, err));
    *original = first;
    if (!same && !m->is_listed[first])
        GRAFT_TRY(find_or_list(m, first, hash, GRAFT_HASH_SAMPLES, scratch, original, err));
    return same ? GRAFT_OK : find_or_list(m, id, hash, GRAFT_HASH_SAMPLES, scratch, original, err);
}

static graft_status find_original(merger *m, uint32_t id, uint32_t *original, graft_error *err) {
    uint32_t hash = hash_edges(m->cleanup.graph, graft_node_at(m->cleanup.graph, id));
    graft_probe probe = graft_table_probe(&m->by_edges, hash);
    uint32_t first = graft_probe_next(&probe);
    if (!first) {
        graft_table_put(&m->by_edges, &probe, id);
        return GRAFT_OK;
    }
    graft_arena scratch;
    graft_arena_init(&scratch, m->scratch->allocator);
    graft_status status = find_among_like(m, id, first, hash, &scratch, original, err);
    graft_arena_release(&scratch);
    return status;
}

static bool merge(merger *m, uint32_t id, uint32_t original) {
    graft_graph *graph = m->cleanup.graph;
    for (uint32_t index = 0; index < graft_node_at(graph, id)->port_count; index++)
        if (!graft_move_readers(graph, graft_port_at(id, index), graft_port_at(original, index)))
            return false;
    m->cleanup.removed++;
    return graft_hand_over_waiters(graph, id, original, m->scratch, &m->untidy) &&
           graft_erase_node(graph, id);
}

/* A constant's record lies anywhere in the file, and any other node's slot anywhere in the table. */
GRAFT_INLINE void prefetch(const merger *m, const graft_node *node) {
    enum { LINE = 64, MOST_BYTES = 6 * LINE };
    for (uint32_t offset = 0;
         !node->input_count && offset < GRAFT_MIN(node->source_size, (uint32_t)MOST_BYTES); offset += LINE)
        GRAFT_PREFETCH(node->source + offset);
    GRAFT_PREFETCH(
        &m->by_edges.slots[graft_table_probe(&m->by_edges, hash_edges(m->cleanup.graph, node)).at]);
}

static graft_status clean(void *pass, graft_u32_vec order, graft_arena *scratch, graft_error *err) {
    merger *m = pass;
    graft_graph *graph = m->cleanup.graph;
    *m = (merger){m->cleanup, m->calls, m->own_gradients, m->is_listed, scratch};
    GRAFT_NEED(graft_table_reserve(scratch, &m->by_edges, order.count));
    for (uint32_t i = 0; i < order.count; i++) {
        uint32_t id = order.items[i], original = 0;
        if (i + AHEAD < order.count)
            prefetch(m, graft_node_at(graph, order.items[i + AHEAD]));
        if (!may_merge(m, id))
            continue;
        /* Earlier merges may have made two of its control inputs one. */
        GRAFT_NEED(!m->untidy.count || graft_node_at(graph, id)->control_count < 2 ||
                   graft_tidy_controls(graph, id));
        GRAFT_TRY(find_original(m, id, &original, err));
        GRAFT_NEED(!original || graft_is_referred_to(&m->cleanup, id) || merge(m, id, original));
    }
    GRAFT_NEED(graft_tidy_all(graph, &m->untidy, scratch));
    return GRAFT_OK;
}

static bool find_own_gradients(merger *m) {
    const graft_graph *graph = m->cleanup.graph;
    graft_arena *scratch = m->cleanup.scratch;
    graft_u32_vec owners = {0}, functions = {0};
    if (!GRAFT_ZEROED(scratch, m->own_gradients, graph->regions.count) ||
        !graft_list_gradients(graph, scratch, &owners, &functions))
        return false;
    for (uint32_t i = 0; i < owners.count; i++)
        m->own_gradients[owners.items[i]] = true;
    GRAFT_EACH_REGION (region, graph)
        m->own_gradients[region] |= region != GRAFT_MAIN && graft_has_annotated_node(graph, region);
    return graft_spread_to_callers(graph, &m->calls, m->own_gradients, scratch);
}

graft_status graft_cse_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    merger m = {0};
    GRAFT_TRY(graft_cleanup_begin(graph, context, &m.cleanup, err));
    GRAFT_TRY(graft_call_graph_of(graph, m.cleanup.scratch, &m.calls, err));
    GRAFT_NEED(GRAFT_ZEROED(m.cleanup.scratch, m.is_listed, graph->nodes.count) && find_own_gradients(&m));
    GRAFT_TRY(graft_clean_regions(graph, NULL, clean, &m, err));
    return graft_pass_count(context, GRAFT_S("nodes merged"), m.cleanup.removed, err);
}
