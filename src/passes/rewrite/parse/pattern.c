/* A rule's pattern, and the order in which its nodes are matched. */
#include "passes/rewrite/rules.h"

static graft_status parse_pattern_input(graft_rule_parser *p, graft_pattern_node *node) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_token token = lexer->token;
    graft_rule_operand operand = {GRAFT_NAME_IGNORED};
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
    graft_rule_operand self;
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
        if (conditions)
            GRAFT_TRY(graft_lexer_advance(lexer));
        GRAFT_TRY(conditions ? graft_parse_conditions(p) : parse_pattern_node(p, rules));
        GRAFT_TRY(graft_lexer_accept(lexer, ";", &separator));
    }
    GRAFT_TRY(order_pattern(p));
    return graft_lexer_advance(lexer);
}
