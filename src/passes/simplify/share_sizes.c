/* Value numbering for shape arithmetic: tensors whose elements are the same expressions are computed once. */
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "passes/simplify/fold.h"

static bool has_known_exprs(const graft_exprs *pool, const graft_fact *fact) {
    /* Two ways to the same float may round differently, or give zeros of different signs. */
    if (fact->form != GRAFT_EXPRS || graft_kind_of_type(fact->type) == GRAFT_FLOAT)
        return false;
    for (int64_t i = 0, count = graft_count_of(pool, fact); i < count; i++)
        if (!fact->exprs[i])
            return false;
    return true;
}

/* Reading `first` instead must not make a node wait for an effect, a branch or an input that it did not need.
 */
static bool may_stand_in(const graft_folder *f, uint32_t first, uint32_t later) {
    const uint64_t further_inputs = (uint64_t)1 << 63;
    uint64_t needed = f->ties[first].inputs;
    return graft_node_at(f->graph, first)->device == graft_node_at(f->graph, later)->device &&
           (!graft_runs_on_demand(f->graph) || !(needed & (~f->ties[later].inputs | further_inputs)));
}

graft_status graft_share_sizes(graft_folder *f, graft_error *err) {
    graft_graph *graph = f->graph;
    const graft_exprs *pool = &f->shapes->pool;
    GRAFT_VEC(graft_port) firsts = {0};
    graft_table table = {0};
    for (uint32_t i = 0; i < f->order.count; i++) {
        uint32_t id = f->order.items[i];
        const graft_node *node = graft_node_at(graph, id);
        bool was_sink = !graft_node_is_used(graph, id);
        for (graft_port port = graft_port_at(id, 0);
             port.index < node->port_count && !f->ties[id].follows_effect && !was_sink; port.index++) {
            const graft_fact *fact = graft_fact_of(f->shapes, port);
            if (!has_known_exprs(pool, fact) || node->traits & GRAFT_TRAIT_MARKED)
                continue;
            GRAFT_NEED(graft_table_reserve(f->scratch, &table, 1));
            graft_string items = {fact->bytes, (size_t)graft_count_of(pool, fact) * sizeof(graft_expr)};
            graft_probe probe = graft_table_probe(&table, graft_hash(items, (uint64_t)fact->rank));
            graft_port first = {0};
            for (uint32_t at; !first.node.raw && (at = graft_probe_next(&probe));)
                if (graft_facts_equal(pool, graft_fact_of(f->shapes, firsts.items[at - 1]), fact) &&
                    may_stand_in(f, firsts.items[at - 1].node.raw, id))
                    first = firsts.items[at - 1];
            if (!first.node.raw) {
                GRAFT_NEED(GRAFT_PUSH(f->scratch, &firsts, port));
                graft_table_put(&table, &probe, firsts.count);
            } else if (graft_port_record_of(graph, port)->first_reader && !graft_is_visible(f, node) &&
                       !graft_is_result(graph, id)) {
                GRAFT_NEED(graft_move_readers(graph, port, first));
                f->shared++;
            }
        }
    }
    return GRAFT_OK;
}
