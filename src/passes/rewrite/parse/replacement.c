/* A rule's replacement. */
#include "passes/rewrite/rules.h"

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

static graft_status parse_new_node(graft_rule_parser *p, graft_action *action, graft_string name,
                                   const char *at);

static bool at_op(const graft_rule_parser *p) {
    graft_lexer ahead = p->lexer;
    return ahead.token.kind == GRAFT_TOKEN_WORD && !graft_find_binding(p->rule, ahead.token.text) &&
           graft_lexer_advance(&ahead) == GRAFT_OK && graft_lexer_at(&ahead, "(");
}

/* "VALUE", "VALUE as TYPE" or "Op(inputs)" in the place of an input: a new node that has no name. */
static graft_status parse_nested(graft_rule_parser *p, graft_rule_operand *operand) {
    graft_error *err = p->lexer.err;
    const char *at = p->lexer.token.start;
    graft_action nested = {GRAFT_ACTION_ADD, p->lexer.token.text};
    if (++p->nesting > GRAFT_MAX_RULE_NESTING)
        return GRAFT_RULE_ERROR(p, at, "nodes and values nest more than %d deep", GRAFT_MAX_RULE_NESTING);
    if (graft_at_value(p)) {
        bool has_type;
        nested = (graft_action){GRAFT_ACTION_CONSTANT, GRAFT_S("constant"), .output_count = 1};
        GRAFT_TRY(graft_parse_term(p, &nested.constant));
        GRAFT_TRY(graft_lexer_accept(&p->lexer, "as", &has_type));
        GRAFT_TRY(has_type ? graft_parse_term(p, &nested.constant) : GRAFT_OK);
        GRAFT_TRY(graft_bind_name(p, (graft_string){0}, GRAFT_NAME_MADE, at, operand));
        nested.slot = operand->slot;
    } else {
        nested.slot = UINT32_MAX;
        GRAFT_TRY(parse_new_node(p, &nested, (graft_string){0}, at));
    }
    p->nesting--;
    *operand = (graft_rule_operand){GRAFT_NAME_MADE, nested.slot};
    GRAFT_NEED(GRAFT_PUSH(p->lexer.arena, &p->rule->actions, nested));
    return GRAFT_OK;
}

static graft_status parse_input(graft_rule_parser *p, graft_action *action) {
    graft_error *err = p->lexer.err;
    graft_token token = p->lexer.token;
    graft_rule_operand operand = {GRAFT_NAME_IGNORED};
    bool forwards = action->kind == GRAFT_ACTION_FORWARD, empty = false;
    if (!forwards)
        GRAFT_TRY(graft_lexer_accept(&p->lexer, "_", &empty));
    if (!empty)
        GRAFT_TRY(graft_at_value(p) || at_op(p) ? parse_nested(p, &operand) : graft_parse_bound(p, &operand));
    const graft_action *fate = empty ? NULL : fate_of(p->rule, operand.slot);
    if (forwards && operand.kind == GRAFT_NAME_REST)
        return GRAFT_RULE_ERROR(p, token.start, "the number of outputs must be known, so name each");
    if (forwards && p->rule->optional_slots >> operand.slot & 1)
        return GRAFT_RULE_ERROR(p, token.start, "an input that may be left out cannot stand for an output");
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
static graft_status parse_new_node(graft_rule_parser *p, graft_action *action, graft_string name,
                                   const char *at) {
    graft_lexer *lexer = &p->lexer;
    graft_rule_operand self = {GRAFT_NAME_MATCHED, action->slot};
    bool placed;
    const char *op_at = lexer->token.start;
    GRAFT_TRY(graft_lexer_name(lexer, "an op", &action->op));
    GRAFT_TRY(graft_lexer_accept(lexer, "*", &action->op_is_prefix));
    if (!graft_lexer_at(lexer, "(") || !action->op.size)
        return GRAFT_RULE_ERROR(p, op_at, "\"%.*s\" is not bound, and an op needs \"(\" after it",
                                GRAFT_FMT(action->op));
    const graft_pattern_node *model =
        graft_ends_with(action->op, GRAFT_S(".op")) && !action->op_is_prefix
            ? pattern_node_named(p->rule, (graft_string){action->op.data, action->op.size - strlen(".op")})
            : NULL;
    if (model) {
        action->op = (graft_string){0};
        action->op_like = (graft_rule_operand){GRAFT_NAME_MATCHED, model->slot};
    }
    GRAFT_TRY(parse_inputs(p, action));
    GRAFT_TRY(graft_parse_attr_templates(p, &action->attrs));
    action->by_attrs = graft_go_by_attrs(&action->attrs, false);
    GRAFT_TRY(graft_lexer_accept(lexer, "@", &placed));
    if (placed)
        GRAFT_TRY(graft_lexer_name(lexer, "a device", &action->device));
    if (action->kind == GRAFT_ACTION_ADD)
        GRAFT_TRY(graft_bind_name(p, name, GRAFT_NAME_MADE, at, &self));
    action->slot = self.slot;
    return graft_parse_outputs(p, self, &action->output_count);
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
        GRAFT_TRY(parse_new_node(p, action, action->name, at));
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

graft_status graft_parse_replacement(graft_rule_parser *p) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_rule *rule = p->rule;
    const char *at = lexer->token.start;
    if (graft_lexer_at(lexer, "@") && rule->is_per_output)
        return GRAFT_RULE_ERROR(p, at, "a callback cannot replace a pattern with \"-> each\"");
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
