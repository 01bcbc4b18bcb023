/* A rule's pattern, and the order in which its nodes are matched. */
#include "passes/rewrite/rules.h"

static graft_status parse_pattern_input(graft_rule_parser *p, graft_pattern_node *node) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_token token = lexer->token;
    graft_rule_operand operand = {GRAFT_NAME_IGNORED};
    bool is_optional, is_new = !graft_find_binding(p->rule, token.text);
    if (node->open_ended && (node->inputs.count > 1 || graft_ends_with(token.text, GRAFT_S("..."))))
        return graft_lexer_expected(lexer, "\")\" after the remaining inputs");
    node->open_fronted |= node->open_ended;
    if (token.kind != GRAFT_TOKEN_WORD)
        return graft_lexer_expected(lexer, "the name of an input");
    node->open_ended = graft_ends_with(token.text, GRAFT_S("..."));
    if (!node->open_ended && !is_new) {
        GRAFT_TRY(graft_parse_bound(p, &operand));
        if (p->rule->optional_slots >> operand.slot & 1)
            return GRAFT_RULE_ERROR(p, token.start, "an optional input can be named only once");
    } else {
        if (!graft_lexer_at(lexer, "_") && !graft_lexer_at(lexer, "_..."))
            GRAFT_TRY(graft_bind_name(p, token.text, node->open_ended ? GRAFT_NAME_REST : GRAFT_NAME_VARIABLE,
                                      token.start, &operand));
        GRAFT_TRY(graft_lexer_advance(lexer));
    }
    GRAFT_TRY(graft_lexer_accept(lexer, "?", &is_optional));
    if (is_optional ? !is_new || node->open_ended || node->open_fronted : node->optional_count)
        return GRAFT_RULE_ERROR(p, token.start,
                                "optional inputs have new names, come last, and exclude \"...\"");
    node->optional_count += is_optional;
    p->rule->optional_slots |= (uint64_t)(is_optional && operand.kind == GRAFT_NAME_VARIABLE) << operand.slot;
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, &node->inputs, operand));
    return GRAFT_OK;
}

/* The list after `default`. */
static graft_status parse_defaults(graft_rule_parser *p) {
    graft_error *err = p->lexer.err;
    for (bool more = true; more;) {
        const char *at = p->lexer.token.start;
        graft_rule_operand input;
        GRAFT_TRY(graft_parse_bound(p, &input));
        graft_rule_default made = {input.slot};
        if (!(p->rule->optional_slots >> input.slot & 1) || graft_default_of(p->rule, input.slot))
            return GRAFT_RULE_ERROR(p, at, "only an input with \"?\" takes a default, and only one");
        GRAFT_TRY(graft_lexer_expect(&p->lexer, "="));
        p->in_default = true;
        GRAFT_TRY(graft_parse_term(p, &made.value));
        p->in_default = false;
        GRAFT_NEED(GRAFT_PUSH(p->lexer.arena, &p->rule->defaults, made));
        GRAFT_TRY(graft_lexer_accept(&p->lexer, ",", &more));
    }
    return GRAFT_OK;
}

/* A word before an op. Without an op after it, it is the op. */
static graft_status accept_modifier(graft_lexer *lexer, const char *word, bool *found) {
    graft_lexer ahead = *lexer;
    *found = graft_lexer_at(lexer, word) && graft_lexer_advance(&ahead) == GRAFT_OK &&
             !graft_lexer_at(&ahead, "(") && !graft_lexer_at(&ahead, "|");
    return *found ? graft_lexer_advance(lexer) : GRAFT_OK;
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

/* "-> each" */
static graft_status accept_each(graft_rule_parser *p) {
    graft_lexer ahead = p->lexer;
    if (graft_lexer_at(&ahead, "->") && graft_lexer_advance(&ahead) == GRAFT_OK &&
        graft_lexer_at(&ahead, "each")) {
        p->rule->is_per_output = true;
        p->lexer = ahead;
        return graft_lexer_advance(&p->lexer);
    }
    return GRAFT_OK;
}

static graft_status parse_pattern_node(graft_rule_parser *p, graft_rules *rules) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_pattern_node node = {.at = lexer->token.start};
    graft_rule_operand self;
    bool more;
    if (p->rule->nodes.count == GRAFT_MAX_PATTERN_NODES)
        return GRAFT_RULE_ERROR(p, node.at, "a pattern may have at most %d nodes", GRAFT_MAX_PATTERN_NODES);
    GRAFT_TRY(graft_lexer_name(lexer, "a node's name, \"where\" or \"=>\"", &node.name));
    GRAFT_TRY(graft_lexer_expect(lexer, "="));
    GRAFT_TRY(accept_modifier(lexer, "shared", &node.shared));
    GRAFT_TRY(accept_modifier(lexer, "deterministic", &node.deterministic));
    GRAFT_TRY(graft_lexer_accept(lexer, "commutative", &node.commutative));
    GRAFT_TRY(parse_ops(p, rules, &node.ops));
    GRAFT_TRY(graft_lexer_accept(lexer, "(", &more));
    while (more) {
        GRAFT_TRY(graft_lexer_list(lexer, ")", node.inputs.count, &more));
        if (more)
            GRAFT_TRY(parse_pattern_input(p, &node));
    }
    if (node.open_fronted && !node.open_ended)
        return GRAFT_RULE_ERROR(p, node.at, "inputs that start with a run must end with one");
    p->rule->front_slots |= node.open_fronted && node.inputs.items->kind == GRAFT_NAME_REST
                                ? UINT64_C(1) << node.inputs.items->slot
                                : 0;
    if (node.commutative && (node.inputs.count != 2 || node.open_ended || node.optional_count))
        return GRAFT_RULE_ERROR(p, node.at, "a commutative node needs exactly two inputs");
    GRAFT_TRY(graft_bind_name(p, node.name, GRAFT_NAME_MATCHED, node.at, &self));
    node.slot = self.slot;
    GRAFT_TRY(graft_parse_attr_conditions(p, node.name, self));
    GRAFT_TRY(accept_each(p));
    if (p->rule->is_per_output && p->rule->nodes.count)
        return GRAFT_RULE_ERROR(p, node.at, "a pattern with \"-> each\" has only that node");
    node.output_count = 1;
    if (!p->rule->is_per_output)
        GRAFT_TRY(graft_parse_outputs(p, self, &node.output_count));
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, &p->rule->nodes, node));
    return GRAFT_OK;
}

/* The node to match next: a producer of a matched node if there is one, else a reader of a bound tensor. */
static graft_pattern_node *next_to_match(graft_pattern_node *first, graft_pattern_node *end, uint64_t bound) {
    for (graft_pattern_node *node = first; node < end; node++)
        if (bound >> node->slot & 1)
            return node;
    for (graft_pattern_node *node = first; node < end; node++) {
        for (uint32_t i = 0; i < node->inputs.count; i++) {
            if (graft_is_tensor(&node->inputs.items[i]) && bound >> node->inputs.items[i].slot & 1) {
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
            bound |= graft_is_tensor(&node.inputs.items[i]) ? UINT64_C(1) << node.inputs.items[i].slot : 0;
    }
    return GRAFT_OK;
}

graft_status graft_parse_pattern(graft_rule_parser *p, graft_rules *rules) {
    graft_lexer *lexer = &p->lexer;
    p->rule->id = ++p->rule_count;
    GRAFT_TRY(graft_lexer_expect(lexer, "{"));
    while (!graft_lexer_at(lexer, "=>")) {
        bool separator, conditions = graft_lexer_at_keyword(lexer, "where");
        bool defaults = graft_lexer_at_keyword(lexer, "default");
        if (conditions || defaults)
            GRAFT_TRY(graft_lexer_advance(lexer));
        GRAFT_TRY(conditions ? graft_parse_conditions(p)
                  : defaults ? parse_defaults(p)
                             : parse_pattern_node(p, rules));
        GRAFT_TRY(graft_lexer_accept(lexer, ";", &separator));
    }
    GRAFT_TRY(order_pattern(p));
    return graft_lexer_advance(lexer);
}
