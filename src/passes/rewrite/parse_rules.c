/* Rules from text: patterns and replacements. Each fault that shows without a graph is found here. */
#include "base/arguments.h"
#include "passes/rewrite/rules.h"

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

const graft_operand *graft_find_binding(const graft_rule *rule, graft_string name) {
    for (uint32_t i = rule->bindings.count; i-- > 0;)
        if (graft_string_equal(rule->bindings.items[i].name, name))
            return &rule->bindings.items[i].operand;
    return NULL;
}

static graft_status add_binding(graft_rule_parser *p, graft_string name, graft_operand operand,
                                const char *at) {
    graft_error *err = p->lexer.err;
    if (p->rule->bindings.count == GRAFT_MAX_RULE_NAMES)
        return GRAFT_RULE_ERROR(p, at, "a rule may have at most %d names", GRAFT_MAX_RULE_NAMES);
    if (graft_find_binding(p->rule, name))
        return GRAFT_RULE_ERROR(p, at, "\"%.*s\" is already bound; define each name once, before its readers",
                                GRAFT_FMT(name));
    if (operand.kind != GRAFT_NAME_REST && name.size && memchr(name.data, '.', name.size))
        return GRAFT_RULE_ERROR(p, at, "a name in a rule cannot hold a dot, as \"%.*s\" does",
                                GRAFT_FMT(name));
    GRAFT_NEED(GRAFT_PUSH(p->lexer.arena, &p->rule->bindings, (graft_rule_binding){name, operand}));
    return GRAFT_OK;
}

graft_status graft_bind_name(graft_rule_parser *p, graft_string name, graft_name_kind kind, const char *at,
                             graft_operand *operand) {
    *operand = (graft_operand){kind, p->rule->slot_count++};
    return add_binding(p, name, *operand, at);
}

graft_status graft_parse_bound(graft_rule_parser *p, graft_operand *operand) {
    graft_lexer *lexer = &p->lexer;
    const char *at = lexer->token.start;
    graft_string name;
    GRAFT_TRY(graft_lexer_name(lexer, "a name", &name));
    const graft_operand *bound = graft_find_binding(p->rule, name);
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

/* "-> 2" or "-> (low, high)"; without either, one output. */
static graft_status parse_outputs(graft_rule_parser *p, graft_operand node, uint32_t *count) {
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
        const graft_operand *old = graft_find_binding(p->rule, name.text);
        node.index = *count;
        if (!unnamed && !(old && old->slot == node.slot && old->index == node.index))
            GRAFT_TRY(add_binding(p, name.text, node, name.start));
    }
    return GRAFT_OK;
}

/* ---- Patterns ---- */

static graft_status parse_pattern_input(graft_rule_parser *p, graft_pattern_node *node) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_token token = lexer->token;
    graft_operand operand = {GRAFT_NAME_IGNORED};
    if (node->open_ended)
        return graft_lexer_expected(lexer, "\")\" after the remaining inputs");
    if (token.kind != GRAFT_TOKEN_WORD)
        return graft_lexer_expected(lexer, "the name of an input");
    node->open_ended = graft_ends_with(token.text, GRAFT_S("..."));
    if (!node->open_ended && graft_find_binding(p->rule, token.text)) {
        GRAFT_TRY(graft_parse_bound(p, &operand));
    } else {
        if (!graft_lexer_at(lexer, "_") && !graft_lexer_at(lexer, "_..."))
            GRAFT_TRY(graft_bind_name(p, token.text, node->open_ended ? GRAFT_NAME_REST : GRAFT_NAME_VARIABLE,
                                      token.start, &operand));
        GRAFT_TRY(graft_lexer_advance(lexer));
    }
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, &node->inputs, operand));
    return GRAFT_OK;
}

static graft_status parse_ops(graft_rule_parser *p, graft_rules *rules, graft_u32_vec *ops) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    bool any;
    GRAFT_TRY(graft_lexer_accept(lexer, "*", &any));
    for (bool more = !any; more;) {
        graft_string op;
        uint32_t symbol;
        if (!lexer->token.text.size)
            return graft_lexer_expected(lexer, "an op");
        GRAFT_TRY(graft_lexer_name(lexer, "an op", &op));
        GRAFT_NEED(graft_symbol_intern(lexer->arena, &rules->ops, op, &symbol) &&
                   GRAFT_PUSH(lexer->arena, ops, symbol));
        GRAFT_TRY(graft_lexer_accept(lexer, "|", &more));
    }
    return GRAFT_OK;
}

static graft_status parse_pattern_node(graft_rule_parser *p, graft_rules *rules) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_pattern_node node = {.at = lexer->token.start};
    graft_operand self;
    bool more;
    if (p->rule->nodes.count == GRAFT_MAX_PATTERN_NODES)
        return GRAFT_RULE_ERROR(p, node.at, "a pattern may have at most %d nodes", GRAFT_MAX_PATTERN_NODES);
    GRAFT_TRY(graft_lexer_name(lexer, "a node's name, \"where\" or \"=>\"", &node.name));
    GRAFT_TRY(graft_lexer_expect(lexer, "="));
    GRAFT_TRY(graft_lexer_accept(lexer, "commutative", &node.commutative));
    GRAFT_TRY(parse_ops(p, rules, &node.ops));
    GRAFT_TRY(graft_lexer_accept(lexer, "(", &more));
    while (more) {
        GRAFT_TRY(graft_lexer_list(lexer, ")", node.inputs.count, &more));
        if (more)
            GRAFT_TRY(parse_pattern_input(p, &node));
    }
    if (node.commutative && (node.inputs.count != 2 || node.open_ended))
        return GRAFT_RULE_ERROR(p, node.at, "a commutative node needs exactly two inputs");
    GRAFT_TRY(graft_bind_name(p, node.name, GRAFT_NAME_MATCHED, node.at, &self));
    node.slot = self.slot;
    GRAFT_TRY(graft_parse_attr_conditions(p, node.name, self));
    GRAFT_TRY(parse_outputs(p, self, &node.output_count));
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, &p->rule->nodes, node));
    return GRAFT_OK;
}

static bool is_tensor(const graft_operand *operand) {
    return operand->kind == GRAFT_NAME_VARIABLE || operand->kind == GRAFT_NAME_MATCHED;
}

/* The node to match next: a producer of a matched node if there is one, else a reader of a bound tensor. */
static graft_pattern_node *next_to_match(graft_pattern_node *first, graft_pattern_node *end, uint64_t bound) {
    for (graft_pattern_node *node = first; node < end; node++)
        if (bound >> node->slot & 1)
            return node;
    for (graft_pattern_node *node = first; node < end; node++) {
        for (uint32_t i = 0; i < node->inputs.count; i++) {
            if (is_tensor(&node->inputs.items[i]) && bound >> node->inputs.items[i].slot & 1) {
                node->via = &node->inputs.items[i];
                return node;
            }
        }
    }
    return NULL;
}

static graft_status order_pattern(graft_rule_parser *p) {
    graft_rule *rule = p->rule;
    if (!rule->nodes.count)
        return graft_lexer_expected(&p->lexer, "a pattern");
    graft_pattern_node *end = rule->nodes.items + rule->nodes.count;
    uint64_t bound = UINT64_C(1) << end[-1].slot;
    for (graft_pattern_node *place = rule->nodes.items; place < end; place++) {
        graft_pattern_node *next = next_to_match(place, end, bound);
        if (!next)
            return GRAFT_RULE_ERROR(p, place->at, "\"%.*s\" shares no tensor with the rest of the pattern",
                                    GRAFT_FMT(place->name));
        graft_pattern_node node = *next;
        *next = *place;
        *place = node;
        rule->has_siblings |= node.via != NULL;
        bound |= UINT64_C(1) << node.slot;
        for (uint32_t i = 0; i < node.inputs.count; i++)
            bound |= is_tensor(&node.inputs.items[i]) ? UINT64_C(1) << node.inputs.items[i].slot : 0;
    }
    return GRAFT_OK;
}

/* ---- Replacements ---- */

static const graft_pattern_node *pattern_node_named(const graft_rule *rule, graft_string name) {
    for (uint32_t i = 0; i < rule->nodes.count; i++)
        if (graft_string_equal(rule->nodes.items[i].name, name))
            return &rule->nodes.items[i];
    return NULL;
}

/* What the replacement so far does with a matched node; NULL if nothing. */
static const graft_action *fate_of(const graft_rule *rule, uint32_t slot) {
    for (uint32_t i = 0; i < rule->actions.count; i++)
        if (rule->actions.items[i].slot == slot)
            return &rule->actions.items[i];
    return NULL;
}

static graft_status parse_input(graft_rule_parser *p, graft_action *action) {
    graft_error *err = p->lexer.err;
    graft_token token = p->lexer.token;
    graft_operand operand = {GRAFT_NAME_IGNORED};
    bool forwards = action->kind == GRAFT_ACTION_FORWARD, empty = false;
    if (!forwards)
        GRAFT_TRY(graft_lexer_accept(&p->lexer, "_", &empty));
    if (!empty)
        GRAFT_TRY(graft_parse_bound(p, &operand));
    const graft_action *fate = empty ? NULL : fate_of(p->rule, operand.slot);
    if (forwards && operand.kind == GRAFT_NAME_REST)
        return GRAFT_RULE_ERROR(p, token.start, "the number of outputs must be known, so name each");
    if (operand.kind == GRAFT_NAME_MADE && operand.index >= fate->output_count)
        return GRAFT_RULE_ERROR(p, token.start, "\"%.*s\" has no output %u; declare them with \"-> %u\"",
                                GRAFT_FMT(fate->name), operand.index, operand.index + 1);
    bool goes = operand.slot == p->rule->nodes.items[0].slot || operand.slot == action->slot ||
                (fate && fate->kind == GRAFT_ACTION_FORWARD);
    if (operand.kind == GRAFT_NAME_MATCHED && goes &&
        !(forwards && fate && fate->kind == GRAFT_ACTION_REPLACE))
        return GRAFT_RULE_ERROR(p, token.start, "\"%.*s\" is being replaced, so it cannot be read here",
                                GRAFT_FMT(token.text));
    GRAFT_NEED(GRAFT_PUSH(p->lexer.arena, &action->inputs, operand));
    return GRAFT_OK;
}

static graft_status parse_inputs(graft_rule_parser *p, graft_action *action) {
    bool more;
    GRAFT_TRY(graft_lexer_accept(&p->lexer, "(", &more));
    while (more) {
        GRAFT_TRY(graft_lexer_list(&p->lexer, ")", action->inputs.count, &more));
        if (more)
            GRAFT_TRY(parse_input(p, action));
    }
    return GRAFT_OK;
}

/* "Op(inputs) {attrs} @device -> outputs" */
static graft_status parse_new_node(graft_rule_parser *p, graft_action *action, const char *at) {
    graft_lexer *lexer = &p->lexer;
    graft_operand self = {GRAFT_NAME_MATCHED, action->slot};
    bool placed;
    const char *op_at = lexer->token.start;
    GRAFT_TRY(graft_lexer_name(lexer, "an op", &action->op));
    GRAFT_TRY(graft_lexer_accept(lexer, "*", &action->op_is_prefix));
    if (!graft_lexer_at(lexer, "(") || !action->op.size)
        return GRAFT_RULE_ERROR(p, op_at, "\"%.*s\" is not bound, and an op needs \"(\" after it",
                                GRAFT_FMT(action->op));
    GRAFT_TRY(parse_inputs(p, action));
    GRAFT_TRY(graft_parse_attr_templates(p, &action->attrs));
    action->by_attrs = graft_go_by_attrs(&action->attrs, false);
    GRAFT_TRY(graft_lexer_accept(lexer, "@", &placed));
    if (placed)
        GRAFT_TRY(graft_lexer_name(lexer, "a device", &action->device));
    if (action->kind == GRAFT_ACTION_ADD)
        GRAFT_TRY(graft_bind_name(p, action->name, GRAFT_NAME_MADE, at, &self));
    action->slot = self.slot;
    return parse_outputs(p, self, &action->output_count);
}

static bool at_tensors(const graft_rule_parser *p) {
    graft_lexer ahead = p->lexer;
    return graft_lexer_at(&p->lexer, "(") ||
           (graft_find_binding(p->rule, p->lexer.token.text) && graft_lexer_advance(&ahead) == GRAFT_OK &&
            !graft_lexer_at(&ahead, "("));
}

static graft_status parse_action(graft_rule_parser *p, graft_action *action) {
    graft_lexer *lexer = &p->lexer;
    const char *at = lexer->token.start;
    bool sets = graft_lexer_at_keyword(lexer, "set");
    if (sets)
        GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(graft_lexer_name(lexer, "a node's name or \"}\"", &action->name));
    const graft_pattern_node *matched = pattern_node_named(p->rule, action->name),
                             *root = p->rule->nodes.items;
    action->slot = matched ? matched->slot : UINT32_MAX;
    if (matched && fate_of(p->rule, matched->slot))
        return GRAFT_RULE_ERROR(p, at, "\"%.*s\" is replaced twice", GRAFT_FMT(action->name));
    if (sets && (!matched || matched == root))
        return GRAFT_RULE_ERROR(p, at, "\"set\" takes a node of the pattern other than its root");
    if (sets) {
        action->kind = GRAFT_ACTION_SET;
        return graft_parse_attr_templates(p, &action->attrs);
    }
    GRAFT_TRY(graft_lexer_expect(lexer, "="));
    if (matched && at_tensors(p)) {
        action->kind = GRAFT_ACTION_FORWARD;
        GRAFT_TRY(graft_lexer_at(lexer, "(") ? parse_inputs(p, action) : parse_input(p, action));
        action->output_count = action->inputs.count;
    } else if (matched && matched != root) {
        return GRAFT_RULE_ERROR(p, at, "only the root, \"%.*s\", can become a new node; use a new name",
                                GRAFT_FMT(root->name));
    } else if (at_tensors(p)) {
        return GRAFT_RULE_ERROR(p, at, "\"%.*s\" is not a node of the pattern", GRAFT_FMT(action->name));
    } else {
        action->kind = matched ? GRAFT_ACTION_REPLACE : GRAFT_ACTION_ADD;
        GRAFT_TRY(parse_new_node(p, action, at));
    }
    if (matched && action->output_count != matched->output_count)
        return GRAFT_RULE_ERROR(p, at, "\"%.*s\" has %u output%s in the pattern, but %u in the replacement",
                                GRAFT_FMT(action->name), matched->output_count,
                                matched->output_count == 1 ? "" : "s", action->output_count);
    return GRAFT_OK;
}

static bool is_read(const graft_rule *rule, uint32_t slot) {
    for (const graft_action *action = rule->actions.items; action < rule->actions.items + rule->actions.count;
         action++)
        for (uint32_t i = 0; i < action->inputs.count; i++)
            if (action->inputs.items[i].kind != GRAFT_NAME_IGNORED && action->inputs.items[i].slot == slot)
                return true;
    return false;
}

static graft_status parse_replacement(graft_rule_parser *p) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_rule *rule = p->rule;
    const char *at = lexer->token.start;
    if (graft_lexer_at(lexer, "@"))
        return graft_parse_callback(p, &rule->replace);
    while (!graft_lexer_at(lexer, "}")) {
        graft_action action = {0};
        bool separator;
        GRAFT_TRY(parse_action(p, &action));
        GRAFT_NEED(GRAFT_PUSH(lexer->arena, &rule->actions, action));
        GRAFT_TRY(graft_lexer_accept(lexer, ";", &separator));
    }
    if (!fate_of(rule, rule->nodes.items[0].slot))
        return GRAFT_RULE_ERROR(p, at, "the replacement must define \"%.*s\", the pattern's last node",
                                GRAFT_FMT(rule->nodes.items[0].name));
    for (uint32_t i = 0; i < rule->actions.count; i++) {
        const graft_action *action = &rule->actions.items[i];
        if ((action->kind == GRAFT_ACTION_ADD || action->kind == GRAFT_ACTION_SET) &&
            !is_read(rule, action->slot))
            return GRAFT_RULE_ERROR(p, at, "nothing in the replacement reads \"%.*s\"",
                                    GRAFT_FMT(action->name));
    }
    return GRAFT_OK;
}

/* ---- Rules ---- */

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

/* From "{" to "=>". */
static graft_status parse_pattern(graft_rule_parser *p, graft_rules *rules) {
    graft_lexer *lexer = &p->lexer;
    p->rule->id = ++p->rule_count;
    GRAFT_TRY(graft_lexer_expect(lexer, "{"));
    while (!graft_lexer_at(lexer, "=>")) {
        bool separator, conditions = graft_lexer_at_keyword(lexer, "where");
        if (conditions)
            GRAFT_TRY(graft_lexer_advance(lexer));
        GRAFT_TRY(conditions ? graft_parse_conditions(p) : parse_pattern_node(p, rules));
        GRAFT_TRY(graft_lexer_accept(lexer, ";", &separator));
    }
    GRAFT_TRY(order_pattern(p));
    return graft_lexer_advance(lexer);
}

graft_status graft_parse_rule_body(graft_rule_parser *p, graft_rules *rules) {
    GRAFT_TRY(parse_pattern(p, rules));
    GRAFT_TRY(parse_replacement(p));
    return graft_lexer_expect(&p->lexer, "}");
}

/* "infer NAME { pattern => value }" */
static graft_status parse_clause(graft_rule_parser *p, graft_rules *rules) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    if (lexer->token.kind != GRAFT_TOKEN_WORD)
        return graft_lexer_expected(lexer, "the function's name");
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, &rules->clauses, (graft_rule){lexer->token.text}));
    p->rule = &rules->clauses.items[rules->clauses.count - 1];
    GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(parse_pattern(p, rules));
    GRAFT_TRY(graft_parse_term(p, &p->rule->result));
    return graft_lexer_expect(lexer, "}");
}

bool graft_index_rules(graft_rules *rules, graft_arena *arena) {
    uint32_t op_count = rules->ops.strings.count + 1;
    if (!GRAFT_ZEROED(arena, rules->uses, op_count))
        return false;
    for (uint32_t index = 0; index < rules->list.count; index++) {
        const graft_rule *rule = &rules->list.items[index];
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
