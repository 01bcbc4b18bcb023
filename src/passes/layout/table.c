/* Layout tables from text. Merges and twins are rules, read by the rules' parser. */
#include "base/arguments.h"
#include "passes/layout/layout.h"

/* Moves past the current word, which must be one of `words`. */
static graft_status parse_choice(graft_lexer *lexer, const char *const *words, size_t count, const char *what,
                                 size_t *choice) {
    for (*choice = 0; *choice < count; ++*choice)
        if (graft_lexer_at(lexer, words[*choice]))
            return graft_lexer_advance(lexer);
    return graft_lexer_expected(lexer, what);
}

static graft_status add_twin(graft_rule_parser *p, graft_layout *table, graft_string op, graft_twin twin,
                             const char *at) {
    graft_error *err = p->lexer.err;
    uint32_t symbol;
    GRAFT_NEED(op.data && graft_symbol_intern(&table->arena, &table->ops, op, &symbol) &&
               (symbol < table->twins.count || GRAFT_PUSH(&table->arena, &table->twins, twin)));
    const graft_twin *known = &table->twins.items[symbol];
    if (known->reads_metadata != twin.reads_metadata || known->aligned != twin.aligned ||
        known->outputs != twin.outputs || known->gains != twin.gains)
        return GRAFT_RULE_ERROR(p, at, "%.*s has other outputs or options earlier in the table",
                                GRAFT_FMT(op));
    return GRAFT_OK;
}

/* "PREFIX = Op {attrs}" */
static graft_status parse_helper(graft_rule_parser *p, graft_layout *table, graft_helper_kind kind) {
    graft_lexer *lexer = &p->lexer;
    graft_helper *helper = &table->helpers[kind];
    const char *at = lexer->token.start;
    graft_rule names = {0};
    graft_rule_operand operand;
    if (helper->op.size)
        return GRAFT_RULE_ERROR(p, at, "the table has a node of this kind already");
    p->rule = &names;
    if (kind != GRAFT_DUMMY) {
        GRAFT_TRY(graft_bind_name(p, GRAFT_S("node"), GRAFT_NAME_MATCHED, at, &operand));
        GRAFT_TRY(graft_bind_name(p, GRAFT_S("tensor"), GRAFT_NAME_VARIABLE, at, &operand));
    }
    GRAFT_TRY(graft_lexer_name(lexer, "the start of the new nodes' names", &helper->prefix));
    GRAFT_TRY(graft_lexer_expect(lexer, "="));
    GRAFT_TRY(graft_lexer_name(lexer, "an op", &helper->op));
    if (!helper->prefix.size || !helper->op.size)
        return GRAFT_RULE_ERROR(p, at, "neither the name nor the op may be empty");
    GRAFT_TRY(graft_parse_attr_templates(p, &helper->attrs));
    for (uint32_t i = 0; i < helper->attrs.count; i++) {
        const graft_attr *value = &helper->attrs.items[i].term.value;
        helper->attrs.items[i].optional = true;
        if (kind == GRAFT_DUMMY && value->kind == GRAFT_ATTR_TENSOR)
            table->metadata_type = value->as.tensors[0].type;
    }
    /* An aligner's outputs have the types of its inputs. */
    helper->by_attrs = kind != GRAFT_ALIGN && graft_go_by_attrs(&helper->attrs, true);
    graft_twin twin = {.reads_metadata = true, .outputs = kind == GRAFT_ALIGN ? 2 : 0};
    return kind == GRAFT_DUMMY ? GRAFT_OK : add_twin(p, table, helper->op, twin, at);
}

/* "(gains 1, follows, aligned, plain)" */
static graft_status parse_twin_options(graft_lexer *lexer, graft_twin *twin) {
    static const char *const words[] = {"gains", "follows", "aligned", "plain"};
    enum { GAINS, FOLLOWS, ALIGNED, PLAIN };
    bool more;
    GRAFT_TRY(graft_lexer_accept(lexer, "(", &more));
    for (size_t index = 0, word; more; index++) {
        int64_t gains = twin->gains;
        GRAFT_TRY(graft_lexer_list(lexer, ")", index, &more));
        if (!more)
            break;
        GRAFT_TRY(parse_choice(lexer, words, GRAFT_COUNT(words), "gains, follows, aligned or plain", &word));
        if (word == GAINS)
            GRAFT_TRY(graft_lexer_int(lexer, "a number of outputs", 0, UINT16_MAX, &gains));
        twin->gains = (uint32_t)gains;
        twin->follows |= word == FOLLOWS;
        twin->aligned |= word == ALIGNED;
        twin->reads_metadata &= word != PLAIN;
    }
    return GRAFT_OK;
}

static graft_status parse_twin(graft_rule_parser *p, graft_layout *table) {
    graft_error *err = p->lexer.err;
    graft_rules *rules = &table->twin_rules;
    const char *at = p->lexer.token.start;
    graft_twin twin = {.reads_metadata = table->slots != GRAFT_SLOTS_NONE};
    GRAFT_TRY(graft_parse_rule_name(p, rules));
    GRAFT_TRY(parse_twin_options(&p->lexer, &twin));
    GRAFT_TRY(graft_parse_rule_body(p, rules));
    const graft_pattern_node *root = p->rule->nodes.items;
    const graft_action *action = NULL;
    for (uint32_t i = 0; i < p->rule->actions.count; i++)
        action = p->rule->actions.items[i].kind == GRAFT_ACTION_REPLACE ? &p->rule->actions.items[i] : action;
    if (!action || !root->ops.count)
        return GRAFT_RULE_ERROR(p, at, "a twin's rule must name the root's op, and the op that replaces it");
    if (twin.reads_metadata && !table->helpers[GRAFT_DUMMY].op.size)
        return GRAFT_RULE_ERROR(p, at, "put \"dummy\" or \"slots none\" ahead of the first twin");
    if (twin.aligned && !(twin.reads_metadata && table->helpers[GRAFT_ALIGN].op.size))
        return GRAFT_RULE_ERROR(p, at, "an aligned twin needs metadata, and \"align\" ahead of it");
    twin.outputs = twin.reads_metadata ? root->output_count + twin.gains : 0;
    GRAFT_NEED(GRAFT_PUSH(&table->arena, &table->twin_of_rule, twin));
    for (uint32_t i = 0; i < root->ops.count; i++) {
        graft_string suffix = graft_symbol_text(&rules->ops, action->op_is_prefix ? root->ops.items[i] : 0);
        GRAFT_TRY(
            add_twin(p, table,
                     graft_string_format(&table->arena, "%.*s%.*s", GRAFT_FMT(action->op), GRAFT_FMT(suffix)),
                     twin, at));
    }
    return GRAFT_OK;
}

static graft_status parse_statement(graft_rule_parser *p, graft_layout *table) {
    /* In the order of graft_helper_kind and graft_slots. */
    static const char *const words[] = {"dummy", "convert", "align", "slots", "device", "rule", "twin"};
    static const char *const orders[] = {"contiguous", "interleaved", "none"};
    enum { SLOTS = GRAFT_HELPER_COUNT, DEVICE, RULE, TWIN };
    const char *at = p->lexer.token.start;
    size_t word, order;
    GRAFT_TRY(parse_choice(&p->lexer, words, GRAFT_COUNT(words),
                           "slots, device, dummy, convert, align, rule or twin", &word));
    switch (word) {
    case SLOTS:
        if (table->twin_of_rule.count)
            return GRAFT_RULE_ERROR(p, at, "put \"slots\" ahead of the first twin");
        GRAFT_TRY(
            parse_choice(&p->lexer, orders, GRAFT_COUNT(orders), "contiguous, interleaved or none", &order));
        table->slots = (graft_slots)order;
        return GRAFT_OK;
    case DEVICE: return graft_lexer_name(&p->lexer, "part of a device's name", &table->device);
    case RULE:
        GRAFT_TRY(graft_parse_rule_name(p, &table->merges));
        return graft_parse_rule_body(p, &table->merges);
    case TWIN: return parse_twin(p, table);
    default: return parse_helper(p, table, (graft_helper_kind)word);
    }
}

static graft_status parse_table(graft_layout *table, graft_string text, const graft_rules_options *options,
                                graft_error *err) {
    graft_rule_parser p;
    GRAFT_NEED(GRAFT_PUSH(&table->arena, &table->twins, (graft_twin){0}));
    GRAFT_TRY(graft_rule_parser_start(&p, text, options, &table->arena, err));
    while (p.lexer.token.kind != GRAFT_TOKEN_END)
        GRAFT_TRY(parse_statement(&p, table));
    GRAFT_NEED(graft_index_rules(&table->merges, &table->arena) &&
               graft_index_rules(&table->twin_rules, &table->arena));
    return GRAFT_OK;
}

graft_status graft_layout_parse(graft_string text, const graft_rules_options *options,
                                graft_layout **out_layout, graft_error *err) {
    GRAFT_REQUIRE(out_layout);
    graft_rules_options known;
    *out_layout = NULL;
    GRAFT_TRY(graft_read_options(&known, sizeof known, options, err));
    GRAFT_TRY(graft_check_allocator(known.allocator, err));
    graft_layout *table = graft_new_owner(known.allocator, sizeof *table);
    GRAFT_NEED(table);
    graft_status status = parse_table(table, text, &known, err);
    if (status != GRAFT_OK)
        graft_layout_destroy(table);
    *out_layout = status == GRAFT_OK ? table : NULL;
    return status;
}

void graft_layout_destroy(graft_layout *layout) {
    graft_destroy_owner(layout);
}

bool graft_layout_view_update(graft_layout_view *view) {
    const graft_symbols *ops = &view->graph->ops;
    while (view->symbols.count <= ops->strings.count)
        if (!GRAFT_PUSH(view->arena, &view->symbols,
                        graft_symbol_find(&view->table->ops, graft_symbol_text(ops, view->symbols.count))))
            return false;
    return true;
}
