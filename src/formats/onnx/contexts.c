/* A node with main_context = 0 has its code in the blob of a main node of the same `source`. Only the blobs
 * say which, and each has the weights of all that use it, so all the nodes of that source are tied. */
#include "analysis/calls.h"
#include "formats/onnx/onnx.h"

enum { HAS_MAIN = 1, HAS_DEPENDENT = 2 };

typedef struct context_node {
    uint32_t node;
    uint32_t source; /* A symbol. */
} context_node;

typedef struct contexts {
    graft_symbols sources;
    GRAFT_VEC(context_node) members;
    graft_u32_vec kinds; /* By source. */
} contexts;

static graft_status add_member(const graft_graph *graph, uint32_t id, graft_arena *storage, contexts *found,
                               graft_error *err) {
    graft_attr source, is_main;
    uint32_t symbol;
    GRAFT_TRY(graft_own_attr(graph, graft_node_at(graph, id), GRAFT_S("source"), storage, &source, err));
    GRAFT_TRY(
        graft_own_attr(graph, graft_node_at(graph, id), GRAFT_S("main_context"), storage, &is_main, err));
    graft_string name = source.kind == GRAFT_ATTR_STRING && source.count ? *source.as.strings : GRAFT_S("");
    GRAFT_NEED(graft_symbol_intern(storage, &found->sources, name, &symbol) &&
               GRAFT_PUSH(storage, &found->members, (context_node){id, symbol}));
    while (found->kinds.count <= symbol)
        GRAFT_NEED(GRAFT_PUSH(storage, &found->kinds, 0));
    bool depends = (is_main.kind == GRAFT_ATTR_INT || is_main.kind == GRAFT_ATTR_BOOL) && is_main.count &&
                   !*is_main.as.ints;
    found->kinds.items[symbol] |= depends ? HAS_DEPENDENT : HAS_MAIN;
    return GRAFT_OK;
}

/* A member in a body or a function is stood for by the nodes of the main region that run it. */
static graft_status tie_source(const graft_graph *graph, const contexts *found, uint32_t source,
                               const graft_call_graph *calls, graft_arena *storage, graft_ties *ties,
                               graft_error *err) {
    uint32_t *holds, first = 0;
    bool *is_member;
    GRAFT_NEED(GRAFT_ZEROED(storage, holds, graph->regions.count) &&
               GRAFT_ZEROED(storage, is_member, graph->nodes.count));
    for (uint32_t i = 0; i < found->members.count; i++) {
        context_node member = found->members.items[i];
        holds[graft_node_at(graph, member.node)->region] |= is_member[member.node] = member.source == source;
    }
    GRAFT_NEED(graft_spread_to_callers(graph, calls, holds, storage));
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN) {
        if (!is_member[id] && !graft_bits_of_callees(calls, id, holds))
            continue;
        GRAFT_NEED(!first || GRAFT_PUSH(storage, ties, (graft_tie){first, id}));
        first = first ? first : id;
    }
    return GRAFT_OK;
}

graft_status graft_onnx_list_ties(const graft_graph *graph, graft_arena *storage, graft_ties *ties,
                                  graft_error *err) {
    uint32_t op = graft_symbol_find(&graph->ops, GRAFT_S("com.microsoft.EPContext"));
    contexts found = {0};
    graft_call_graph calls;
    if (!op)
        return GRAFT_OK;
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        if (graft_node_at(graph, id)->op == op && graft_node_at(graph, id)->region)
            GRAFT_TRY(add_member(graph, id, storage, &found, err));
    GRAFT_TRY(graft_call_graph_of(graph, storage, &calls, err));
    for (uint32_t source = 0; source < found.kinds.count; source++)
        if (found.kinds.items[source] == (HAS_MAIN | HAS_DEPENDENT))
            GRAFT_TRY(tie_source(graph, &found, source, &calls, storage, ties, err));
    return GRAFT_OK;
}
