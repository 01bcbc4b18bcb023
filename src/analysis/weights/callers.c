#include "analysis/weights/callers.h"

#include "analysis/calls.h"
#include "graph/journal.h"

typedef struct entry {
    uint32_t node;
    uint32_t earlier; /* The function's entry before this one, counted from 1. */
} entry;

struct graft_callers {
    graft_arena arena; /* First, for graft_destroy_owner. */
    graft_journal_place seen;
    uint32_t node_count;
    bool has_absent_callee; /* Then any new function may be that one. */
    GRAFT_VEC(entry) entries;
    graft_symbols functions; /* By name, since a pass may replace a function by another. */
    graft_u32_vec last;      /* By function, from 0: its latest entry, counted from 1. */
    graft_tuples nodes;
    graft_u32_vec since; /* By node, from 0: its entries before this one are out of date. */
};

/* Sets the item of a key that is numbered from 1, and may be the next. */
static bool set_item(graft_arena *arena, graft_u32_vec *items, uint32_t number, uint32_t value) {
    if (!number || (number > items->count && !GRAFT_PUSH(arena, items, 0)))
        return false;
    items->items[number - 1] = value;
    return true;
}

static graft_status note_calls(graft_callers *c, const graft_graph *graph, uint32_t id, graft_error *err) {
    const graft_node *node = graft_node_at(graph, id);
    bool is_call = node->traits & GRAFT_TRAIT_CALL && node->region;
    graft_calls calls = {0};
    if (!is_call && (id >= c->node_count || !graft_tuple_find(&c->nodes, (graft_tuple){id})))
        return GRAFT_OK;
    uint32_t number = graft_tuple_intern(&c->arena, &c->nodes, (graft_tuple){id});
    GRAFT_NEED(set_item(&c->arena, &c->since, number, c->entries.count));
    if (is_call)
        GRAFT_TRY(graft_calls_of(graph, id, &c->arena, &calls, err));
    for (uint32_t i = 0; i < calls.count; i++) {
        const graft_region *callee = graft_region_at(graph, calls.items[i].region);
        c->has_absent_callee |= !calls.items[i].region;
        if (!calls.items[i].region || callee->kind != GRAFT_REGION_FUNCTION || !callee->name.size)
            continue;
        GRAFT_NEED(graft_symbol_intern(&c->arena, &c->functions, callee->name, &number));
        entry added = {id, number <= c->last.count ? c->last.items[number - 1] : 0};
        GRAFT_NEED(GRAFT_PUSH(&c->arena, &c->entries, added) &&
                   set_item(&c->arena, &c->last, number, c->entries.count));
    }
    return GRAFT_OK;
}

static graft_status catch_up(graft_callers *c, const graft_graph *graph, graft_error *err) {
    for (uint32_t at = c->seen.entries; c->node_count && at < graph->journal.count; at++) {
        uint32_t id = graft_node_changed_by(graph, at);
        if (id && id < c->node_count && !graft_is_rewiring(graph, at))
            GRAFT_TRY(note_calls(c, graph, id, err));
    }
    for (uint32_t id = GRAFT_MAX(c->node_count, 1u); id < graph->nodes.count; id++)
        GRAFT_TRY(note_calls(c, graph, id, err));
    c->node_count = graph->nodes.count;
    c->seen = graft_journal_now(graph);
    return GRAFT_OK;
}

static void forget(graft_callers **callers) {
    graft_destroy_owner(*callers);
    *callers = NULL;
}

static graft_status update(graft_callers **callers, const graft_graph *graph, graft_error *err) {
    if (*callers && (*callers)->seen.version == graph->version)
        return GRAFT_OK;
    if (*callers && ((*callers)->has_absent_callee || !graft_journal_reaches(graph, (*callers)->seen)))
        forget(callers);
    GRAFT_NEED(*callers || (*callers = graft_new_owner(graph->arena.allocator, sizeof **callers)));
    graft_status status = catch_up(*callers, graph, err);
    if (status != GRAFT_OK)
        forget(callers);
    return status;
}

graft_status graft_callers_of(graft_callers **callers, const graft_graph *graph, uint32_t function,
                              graft_arena *storage, graft_u32_vec *nodes, graft_error *err) {
    GRAFT_TRY(update(callers, graph, err));
    const graft_callers *c = *callers;
    uint32_t number = graft_symbol_find(&c->functions, graft_region_at(graph, function)->name);
    for (uint32_t at = number ? c->last.items[number - 1] : 0; at; at = c->entries.items[at - 1].earlier) {
        uint32_t node = c->entries.items[at - 1].node;
        if (at > c->since.items[graft_tuple_find(&c->nodes, (graft_tuple){node}) - 1] &&
            graft_node_exists(graph, graft_node_id_of(node)))
            GRAFT_NEED(GRAFT_PUSH(storage, nodes, node));
    }
    return GRAFT_OK;
}
