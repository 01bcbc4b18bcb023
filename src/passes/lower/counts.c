/* Counting the rewrites that are kept, for the report. */
#include "passes/lower/lowerer.h"

static bool note_op(graft_lowerer *l, graft_u32_vec *ops, uint32_t op) {
    for (uint32_t i = 0; i < ops->count; i++)
        if (ops->items[i] == op)
            return true;
    return GRAFT_PUSH(&l->arena, ops, op);
}

static bool note_if_made(graft_lowerer *l, graft_lowering_count *entry, uint32_t id) {
    const graft_node *node = graft_node_at(l->graph, id);
    return !node->region || node->traits & GRAFT_TRAIT_CONSTANT || note_op(l, &entry->made, node->op);
}

static graft_lowering_count *find_count(graft_lowerer *l, const graft_rule *rule, uint32_t op) {
    for (uint32_t i = 0; i < l->counts.count; i++) {
        graft_lowering_count *entry = &l->counts.items[i];
        if (entry->rule == rule && entry->op == op && entry->backend == l->target)
            return entry;
    }
    return GRAFT_PUSH(&l->arena, &l->counts, (graft_lowering_count){rule, op, l->target})
               ? &l->counts.items[l->counts.count - 1]
               : NULL;
}

bool graft_count_lowering(graft_lowerer *l, const graft_rule *rule, uint32_t op, uint32_t first_made) {
    graft_lowering_count *entry = find_count(l, rule, op);
    if (!entry)
        return false;
    entry->count++;
    bool is_noted = true;
    for (uint32_t id = first_made; id < l->graph->nodes.count; id++)
        is_noted &= note_if_made(l, entry, id);
    for (uint32_t i = l->gone_count; i--;)
        is_noted &= note_op(l, &entry->replaced, l->gone_ops[i]) && note_if_made(l, entry, l->gone[i]);
    return is_noted;
}
