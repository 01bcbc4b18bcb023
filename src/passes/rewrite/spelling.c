/* Warning of the ops in a user's rules that nothing knows. A pattern with one never matches, and a
 * replacement with one makes a model that only a runtime with such an op loads. */
#include "passes/rewrite/rewriter.h"
#include "passes/utils/op_warning.h"

/* Each warning searches all known ops, and a file can name very many. */
enum { MOST_WARNINGS = 32 };

bool graft_spell_op(graft_speller *s, const char *kind, graft_string name, graft_string op) {
    uint32_t seen = s->seen.strings.count, symbol;
    if (s->warnings == MOST_WARNINGS)
        return true;
    if (!op.data || !graft_symbol_intern(s->scratch, &s->seen, op, &symbol))
        return false;
    if (symbol <= seen)
        return true;
    graft_string place = graft_string_format(s->scratch, "%s %.*s", kind, GRAFT_FMT(name));
    if (place.data)
        s->warnings += graft_warn_of_unknown_op(s->graph, s->context, place.data, op);
    return place.data != NULL;
}

static bool check_rule(graft_speller *s, const char *kind, const graft_rules *rules, const graft_rule *rule) {
    bool done = true;
    for (uint32_t i = 0; i < rule->nodes.count; i++) {
        const graft_u32_vec *ops = &rule->nodes.items[i].ops;
        for (uint32_t j = 0; done && j < ops->count; j++)
            done = graft_spell_op(s, kind, rule->name, graft_symbol_text(&rules->ops, ops->items[j]));
    }
    /* A dialect that lists no ops cannot tell a new op from a misspelt one. */
    for (uint32_t i = 0; done && s->graph->dialect.known_op && i < rule->actions.count; i++) {
        const graft_action *action = &rule->actions.items[i];
        const graft_u32_vec *roots = &rule->nodes.items[0].ops;
        if (action->op.size && !action->op_is_prefix)
            done = graft_spell_op(s, kind, rule->name, action->op);
        for (uint32_t j = 0; done && action->op_is_prefix && j < roots->count; j++)
            done = graft_spell_op(
                s, kind, rule->name,
                graft_string_format(s->scratch, "%.*s%.*s", GRAFT_FMT(action->op),
                                    GRAFT_FMT(graft_symbol_text(&rules->ops, roots->items[j]))));
    }
    return done;
}

bool graft_spell_rules(graft_speller *s, const char *kind, const graft_rules *rules) {
    bool done = true;
    for (uint32_t i = 0; done && i < rules->clauses.count; i++)
        done = check_rule(s, "infer", rules, &rules->clauses.items[i]);
    for (uint32_t i = 0; done && i < rules->list.count; i++)
        done = check_rule(s, kind, rules, &rules->list.items[i]);
    return done;
}

bool graft_check_rule_ops(const graft_graph *graph, const graft_rules *rules, graft_pass_context *context) {
    return graft_spell_rules(&(graft_speller){graph, context, graft_pass_scratch(context)}, "rule", rules);
}
