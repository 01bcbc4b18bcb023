/* Rules from text, and the names that they bind. Parsing finds each fault that shows without a graph. */
#include "passes/rewrite/rules.h"
#include "base/arguments.h"

graft_status graft_rule_parser_start(graft_rule_parser *p, graft_string text,
                                     const graft_rules_options *options, graft_arena *arena,
                                     graft_error *err) {
    *p = (graft_rule_parser){.options = *options};
    for (size_t i = 0; i < options->callback_count; i++)
        if (!options->callbacks || !options->callbacks[i].name || !options->callbacks[i].run)
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "callback %zu needs a name and a function", i);
    p->options.callbacks =
        graft_arena_copy(arena, options->callbacks, options->callback_count, sizeof *options->callbacks);
    GRAFT_NEED(p->options.callbacks && graft_string_keep(arena, &text));
    return graft_lexer_start(&p->lexer, text, arena, err);
}

const graft_rule_operand *graft_find_binding(const graft_rule *rule, graft_string name) {
    for (uint32_t i = rule->bindings.count; i-- > 0;)
        if (graft_string_equal(rule->bindings.items[i].name, name))
            return &rule->bindings.items[i].operand;
    return NULL;
}

static graft_status add_binding(graft_rule_parser *p, graft_string name, graft_rule_operand operand,
                                const char *at) {
    graft_error *err = p->lexer.err;
    if (p->rule->bindings.count == GRAFT_MAX_RULE_NAMES)
        return GRAFT_RULE_ERROR(p, at, "a rule may have at most %d names", GRAFT_MAX_RULE_NAMES);
    if (name.data && graft_find_binding(p->rule, name))
        return GRAFT_RULE_ERROR(p, at, "\"%.*s\" is already bound; define each name once, before its readers",
                                GRAFT_FMT(name));
    if (operand.kind != GRAFT_NAME_REST && name.size && memchr(name.data, '.', name.size))
        return GRAFT_RULE_ERROR(p, at, "a name in a rule cannot hold a dot, as \"%.*s\" does",
                                GRAFT_FMT(name));
    GRAFT_NEED(GRAFT_PUSH(p->lexer.arena, &p->rule->bindings, (graft_rule_binding){name, operand}));
    return GRAFT_OK;
}

graft_status graft_bind_name(graft_rule_parser *p, graft_string name, graft_name_kind kind, const char *at,
                             graft_rule_operand *operand) {
    *operand = (graft_rule_operand){kind, p->rule->slot_count++};
    return add_binding(p, name, *operand, at);
}

graft_status graft_parse_bound(graft_rule_parser *p, graft_rule_operand *operand) {
    graft_lexer *lexer = &p->lexer;
    const char *at = lexer->token.start;
    graft_string name;
    GRAFT_TRY(graft_lexer_name(lexer, "a name", &name));
    const graft_rule_operand *bound = graft_find_binding(p->rule, name);
    if (!bound) {
        graft_nearest nearest = graft_nearest_to(name);
        for (uint32_t i = 0; i < p->rule->bindings.count; i++)
            graft_nearest_offer(&nearest, p->rule->bindings.items[i].name);
        GRAFT_RULE_ERROR(p, at, "\"%.*s\" is not bound", GRAFT_FMT(name));
        graft_error_suggest(lexer->err, &nearest);
        return GRAFT_ERR_INVALID;
    }
    *operand = *bound;
    if (!graft_lexer_at(lexer, ":"))
        return GRAFT_OK;
    if (bound->kind != GRAFT_NAME_MATCHED && bound->kind != GRAFT_NAME_MADE)
        return GRAFT_RULE_ERROR(p, at, "\"%.*s\" is not a node, so it takes no index", GRAFT_FMT(name));
    int64_t index;
    GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(graft_lexer_int(lexer, "an output index", 0, GRAFT_MAX_OUTPUTS - 1, &index));
    operand->index = (uint32_t)index;
    return GRAFT_OK;
}

graft_status graft_parse_outputs(graft_rule_parser *p, graft_rule_operand node, uint32_t *count) {
    graft_lexer *lexer = &p->lexer;
    int64_t number = 1;
    bool given, more = false;
    GRAFT_TRY(graft_lexer_accept(lexer, "->", &given));
    if (given)
        GRAFT_TRY(graft_lexer_accept(lexer, "(", &more));
    if (given && !more)
        GRAFT_TRY(graft_lexer_int(lexer, "the number of outputs, or their names", 0, UINT16_MAX, &number));
    for (*count = more ? 0 : (uint32_t)number; more; ++*count) {
        GRAFT_TRY(graft_lexer_list(lexer, ")", *count, &more));
        if (!more)
            break;
        graft_token name = lexer->token;
        bool unnamed = graft_lexer_at(lexer, "_");
        GRAFT_TRY(graft_lexer_name(lexer, "a name", &name.text));
        const graft_rule_operand *old = graft_find_binding(p->rule, name.text);
        node.index = *count;
        if (!unnamed && !(old && old->slot == node.slot && old->index == node.index))
            GRAFT_TRY(add_binding(p, name.text, node, name.start));
    }
    return GRAFT_OK;
}

graft_status graft_parse_rule_name(graft_rule_parser *p, graft_rules *rules) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_rule rule = {lexer->token.text};
    uint32_t symbol;
    if (lexer->token.kind != GRAFT_TOKEN_WORD)
        return graft_lexer_expected(lexer, "the rule's name");
    GRAFT_NEED(graft_symbol_intern(lexer->arena, &rules->names, rule.name, &symbol));
    if (symbol <= rules->list.count)
        return GRAFT_RULE_ERROR(p, lexer->token.start, "two rules are named \"%.*s\"", GRAFT_FMT(rule.name));
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, &rules->list, rule));
    p->rule = &rules->list.items[symbol - 1];
    return graft_lexer_advance(lexer);
}

graft_status graft_parse_rule_body(graft_rule_parser *p, graft_rules *rules) {
    GRAFT_TRY(graft_parse_pattern(p, rules));
    GRAFT_TRY(graft_parse_replacement(p));
    return graft_lexer_expect(&p->lexer, "}");
}

/* "infer NAME { pattern => value }" */
static graft_status parse_clause(graft_rule_parser *p, graft_rules *rules) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    if (lexer->token.kind != GRAFT_TOKEN_WORD)
        return graft_lexer_expected(lexer, "the function's name");
    uint32_t symbol;
    GRAFT_NEED(graft_symbol_intern(lexer->arena, &p->clause_names, lexer->token.text, &symbol) &&
               (symbol <= p->first_clauses.count ||
                GRAFT_PUSH(lexer->arena, &p->first_clauses, rules->clauses.count)));
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, &rules->clauses, (graft_rule){lexer->token.text}));
    p->rule = &rules->clauses.items[rules->clauses.count - 1];
    GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(graft_parse_pattern(p, rules));
    GRAFT_TRY(graft_parse_term(p, &p->rule->result));
    return graft_lexer_expect(lexer, "}");
}

static uint64_t feeders_of(const graft_rule *rule) {
    const graft_pattern_node *root = rule->nodes.items;
    uint64_t feeders = 0;
    for (const graft_pattern_node *node = root + 1; !feeders && node < root + rule->nodes.count; node++)
        for (uint32_t slot = 0; slot < root->inputs.count; slot++) {
            graft_rule_operand operand = root->inputs.items[slot];
            bool feeds = operand.kind == GRAFT_NAME_MATCHED && operand.slot == node->slot;
            for (uint32_t i = 0; feeds && i < node->ops.count; i++)
                feeders |= graft_op_bit(node->ops.items[i]);
        }
    return feeders;
}

bool graft_index_rules(graft_rules *rules, graft_arena *arena) {
    uint32_t op_count = rules->ops.strings.count + 1;
    if (!GRAFT_ZEROED(arena, rules->uses, op_count))
        return false;
    for (uint32_t index = 0; index < rules->list.count; index++) {
        graft_rule *rule = &rules->list.items[index];
        rule->feeders = feeders_of(rule);
        rules->depth = GRAFT_MAX(rules->depth, rule->nodes.count - 1);
        for (uint32_t i = 0; i < rule->nodes.count; i++) {
            const graft_u32_vec *ops = &rule->nodes.items[i].ops;
            for (uint32_t j = 0; j < (ops->count ? ops->count : op_count); j++) {
                graft_op_use *use = &rules->uses[ops->count ? ops->items[j] : j];
                use->inner |= i > 0;
                if (i == 0 && !GRAFT_PUSH(arena, &use->roots, index))
                    return false;
            }
        }
    }
    return true;
}

static void keep_rules(graft_rules *rules, bool (*keep)(void *user, graft_string name), void *user) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < rules->list.count; i++)
        if (!keep || keep(user, rules->list.items[i].name))
            rules->list.items[kept++] = rules->list.items[i];
    rules->list.count = kept;
}

graft_rules *graft_select_rules(const graft_rules *rules, bool (*keep)(void *user, graft_string name),
                                void *user, graft_arena *arena) {
    graft_rules *part = graft_arena_copy(arena, rules, 1, sizeof *rules);
    if (!part || !(part->list.items =
                       graft_arena_copy(arena, rules->list.items, rules->list.count, sizeof(graft_rule))))
        return NULL;
    keep_rules(part, keep, user);
    part->depth = 0;
    return graft_index_rules(part, arena) ? part : NULL;
}

static graft_status parse_rules(graft_rules *rules, graft_string text, const graft_rules_options *options,
                                graft_error *err) {
    graft_rule_parser p;
    GRAFT_TRY(graft_rule_parser_start(&p, text, options, &rules->arena, err));
    p.rules = rules;
    while (p.lexer.token.kind != GRAFT_TOKEN_END) {
        bool infers;
        GRAFT_TRY(graft_lexer_accept(&p.lexer, "infer", &infers));
        if (infers) {
            GRAFT_TRY(parse_clause(&p, rules));
            continue;
        }
        GRAFT_TRY(graft_lexer_expect(&p.lexer, "rule"));
        GRAFT_TRY(graft_parse_rule_name(&p, rules));
        GRAFT_TRY(graft_parse_rule_body(&p, rules));
    }
    keep_rules(rules, options->keep, options->user);
    GRAFT_NEED(graft_index_rules(rules, &rules->arena));
    return GRAFT_OK;
}

graft_status graft_rules_parse(graft_string text, const graft_rules_options *options, graft_rules **out_rules,
                               graft_error *err) {
    GRAFT_REQUIRE(out_rules);
    graft_rules_options known;
    *out_rules = NULL;
    GRAFT_TRY(graft_read_options(&known, sizeof known, options, err));
    GRAFT_TRY(graft_check_allocator(known.allocator, err));
    graft_rules *rules = graft_new_owner(known.allocator, sizeof *rules);
    GRAFT_NEED(rules);
    graft_status status = parse_rules(rules, text, &known, err);
    if (status == GRAFT_OK)
        *out_rules = rules;
    else
        graft_rules_destroy(rules);
    return status;
}

void graft_rules_destroy(graft_rules *rules) {
    graft_destroy_owner(rules);
}

size_t graft_rules_count(const graft_rules *rules) {
    return rules ? rules->list.count : 0;
}

graft_string graft_rule_name(const graft_rules *rules, size_t index) {
    return index < graft_rules_count(rules) ? rules->list.items[index].name : (graft_string){0};
}

graft_string graft_rule_new_op(const graft_rules *rules, size_t index, size_t at) {
    for (uint32_t i = 0; index < graft_rules_count(rules) && i < rules->list.items[index].actions.count;
         i++) {
        const graft_action *action = &rules->list.items[index].actions.items[i];
        if (action->op.size && !action->op_is_prefix && !at--)
            return action->op;
    }
    return (graft_string){0};
}
