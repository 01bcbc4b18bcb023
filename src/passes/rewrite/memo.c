/* Large graphs repeat a few sets of attributes many times. What a rule finds or builds from attributes alone
 * is worked out once for each combination of such sets, and the nodes that it makes share the result. */
#include "passes/rewrite/steps.h"

/* Longer runs of attributes hold weights, which do not repeat. */
enum { LONGEST_SHARED = 1024 };

bool graft_find_attr_key(graft_rewriter *rewriter, uint32_t id, uint32_t *attr_key) {
    const graft_node *node = graft_node_at(rewriter->graph, id);
    graft_site *site = graft_site_of(rewriter, id);
    uint32_t stored = 0;
    *attr_key = site->attr_key;
    if (*attr_key || (node->source_size && !(rewriter->graph->codec->marks_attrs && node->source_mark &&
                                             node->source_size - node->source_mark <= LONGEST_SHARED)))
        return true;
    if (node->source_size &&
        !graft_symbol_intern(rewriter->arena, &rewriter->stored_attrs,
                             graft_string_from(graft_source_of(node), node->source_mark), &stored))
        return false;
    uint32_t attrs =
        graft_tuple_intern(rewriter->arena, &rewriter->attr_keys, (graft_tuple){0, stored, node->extra});
    *attr_key = site->attr_key = attrs ? graft_tuple_intern(rewriter->arena, &rewriter->attr_keys,
                                                            (graft_tuple){attrs, node->op, node->device})
                                       : 0;
    return *attr_key;
}

graft_memo *graft_memo_for(graft_rewriter *rewriter, graft_tuple key) {
    uint32_t id = graft_tuple_intern(rewriter->arena, &rewriter->memo_keys, key);
    if (!id ||
        (id > rewriter->memos.count && !GRAFT_PUSH(rewriter->arena, &rewriter->memos, (graft_memo){0})))
        return NULL;
    return &rewriter->memos.items[id - 1];
}

bool graft_recall(graft_match *match) {
    graft_rewriter *rewriter = match->rewriter;
    uint32_t count = match->rule->nodes.count, key = match->rule->id | GRAFT_MEMO_RULE;
    match->memo = 0;
    if (rewriter->apply)
        return true;
    for (uint32_t i = 0; i < count; i += 2) {
        uint32_t first, second = 1;
        if (!graft_find_attr_key(rewriter, match->nodes[i], &first) ||
            (i + 1 < count && !graft_find_attr_key(rewriter, match->nodes[i + 1], &second)))
            return false;
        if (!first || !second)
            return true;
        const graft_memo *memo = graft_memo_for(rewriter, (graft_tuple){key, first, second});
        if (!memo)
            return false;
        key = (uint32_t)(memo - rewriter->memos.items) + 1;
    }
    match->memo = key;
    return true;
}
