/* The parts of a rule that compute and compare values. */
#include "passes/rewrite/rules.h"

/* In the order of graft_term_kind and graft_relation. */
static const char *const functions[] = {
    "op",      "device", "version", "type",  "rank",     "dims",  "size",   "constant", "value", "values",
    "readers", "on",     "placed",  "splat", "elements", "known", "limits", "outputs",  "output"};
static const char *const relations[] = {"==", "!=", "<", "<=", ">", ">=", "~"};

static graft_status parse_term(graft_rule_parser *p, graft_term *term);

graft_status graft_parse_term(graft_rule_parser *p, graft_terms *terms) {
    graft_error *err = p->lexer.err;
    graft_term term;
    GRAFT_TRY(parse_term(p, &term));
    GRAFT_NEED(GRAFT_PUSH(p->lexer.arena, terms, term));
    return GRAFT_OK;
}

/* Splits the current word "node.attr". False unless it starts with the name of a matched node. */
static bool at_attr(const graft_rule_parser *p, graft_term *term) {
    graft_string rest = p->lexer.token.text, node;
    if (p->lexer.token.kind != GRAFT_TOKEN_WORD || !memchr(rest.data, '.', rest.size))
        return false;
    graft_string word = rest;
    graft_string_split(&rest, '.', &node);
    const graft_rule_operand *subject = graft_find_binding(p->rule, node);
    if (!subject || subject->kind != GRAFT_NAME_MATCHED)
        return false;
    *term = (graft_term){GRAFT_TERM_ATTR, *subject, {graft_string_from(word, node.size + 1)}};
    return true;
}

static graft_status note_device_kind(graft_rule_parser *p, const graft_term *kind, const char *at) {
    graft_error *err = p->lexer.err;
    uint32_t symbol;
    if (kind->kind != GRAFT_TERM_LITERAL || kind->value.kind != GRAFT_ATTR_STRING || kind->value.is_list ||
        !kind->value.as.strings[0].size)
        return GRAFT_RULE_ERROR(p, at, "\"placed\" takes a node and a kind of device in quotes");
    GRAFT_NEED(!p->rules || graft_symbol_intern(p->lexer.arena, &p->rules->device_kinds,
                                                kind->value.as.strings[0], &symbol));
    return GRAFT_OK;
}

static graft_status parse_function(graft_rule_parser *p, graft_term *term) {
    graft_lexer *lexer = &p->lexer;
    bool more = false, takes_kind = term->kind == GRAFT_TERM_ON || term->kind == GRAFT_TERM_PLACED;
    GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(graft_lexer_expect(lexer, "("));
    const char *at = lexer->token.start;
    GRAFT_TRY(graft_parse_bound(p, &term->subject));
    if (!graft_is_tensor(&term->subject))
        return GRAFT_RULE_ERROR(p, at, "a function takes one tensor or node of the pattern");
    if (p->in_default && p->rule->optional_slots >> term->subject.slot & 1)
        return GRAFT_RULE_ERROR(p, at, "a default cannot depend on an optional input");
    if (term->kind == GRAFT_TERM_READERS)
        GRAFT_TRY(graft_lexer_accept(lexer, ",", &more));
    if (takes_kind)
        GRAFT_TRY(graft_lexer_expect(lexer, ","));
    if (more || takes_kind)
        GRAFT_TRY(graft_parse_term(p, &term->arguments));
    if (more)
        GRAFT_TRY(graft_lexer_accept(lexer, ",", &more));
    if (more)
        GRAFT_TRY(graft_parse_term(p, &term->arguments));
    if (term->kind == GRAFT_TERM_PLACED)
        GRAFT_TRY(note_device_kind(p, term->arguments.items, at));
    return graft_lexer_expect(lexer, ")");
}

/* Lists of literals, the usual kind, are put together once, here. */
static graft_status parse_list(graft_rule_parser *p, graft_term *term) {
    graft_lexer *lexer = &p->lexer, start = *lexer;
    bool more, literal = true;
    term->kind = GRAFT_TERM_LIST;
    GRAFT_TRY(graft_lexer_advance(lexer));
    for (;;) {
        GRAFT_TRY(graft_lexer_list(lexer, "]", term->arguments.count, &more));
        if (!more)
            break;
        GRAFT_TRY(graft_parse_term(p, &term->arguments));
        literal &= term->arguments.items[term->arguments.count - 1].kind == GRAFT_TERM_LITERAL;
    }
    if (!literal)
        return GRAFT_OK;
    *lexer = start;
    *term = (graft_term){GRAFT_TERM_LITERAL};
    return graft_lexer_value(lexer, &term->value);
}

static graft_status parse_literal(graft_rule_parser *p, graft_term *term) {
    graft_token token = p->lexer.token;
    double number;
    if (token.kind == GRAFT_TOKEN_WORD && !graft_parse_real(token.text, false, &number) &&
        !graft_type_from_name(token.text) && !graft_string_is(token.text, "true") &&
        !graft_string_is(token.text, "false") && !graft_string_is(token.text, "opaque"))
        return GRAFT_RULE_ERROR(p, token.start,
                                "\"%.*s\" is not a value, a function or NODE.ATTR of a node that the pattern "
                                "has bound; strings need quotes",
                                GRAFT_FMT(token.text));
    return graft_lexer_value(&p->lexer, &term->value);
}

static graft_status parse_call(graft_rule_parser *p, graft_term *term) {
    term->kind = GRAFT_TERM_CALL;
    GRAFT_TRY(graft_lexer_advance(&p->lexer));
    for (uint32_t i = 0; i < term->function->argument_count; i++) {
        GRAFT_TRY(graft_lexer_expect(&p->lexer, i ? "," : "("));
        GRAFT_TRY(graft_parse_term(p, &term->arguments));
    }
    return graft_lexer_expect(&p->lexer, ")");
}

/* The current word's index among the functions of a tensor; their count if it is none. */
static size_t find_function(const graft_rule_parser *p) {
    size_t index = 0;
    while (index < GRAFT_COUNT(functions) && !graft_lexer_at(&p->lexer, functions[index]))
        index++;
    return index;
}

/* The first clause that the current word names; UINT32_MAX if there is none. */
static uint32_t find_clause(const graft_rule_parser *p) {
    uint32_t symbol = p->lexer.token.kind == GRAFT_TOKEN_WORD
                          ? graft_symbol_find(&p->clause_names, p->lexer.token.text)
                          : 0;
    return symbol ? p->first_clauses.items[symbol - 1] : UINT32_MAX;
}

bool graft_at_value(const graft_rule_parser *p) {
    const graft_lexer *lexer = &p->lexer;
    graft_lexer ahead = *lexer;
    graft_term attr;
    double number;
    if (lexer->token.kind != GRAFT_TOKEN_WORD || graft_find_binding(p->rule, lexer->token.text))
        return graft_lexer_at(lexer, "[");
    if (graft_lexer_advance(&ahead) == GRAFT_OK && graft_lexer_at(&ahead, "("))
        return find_function(p) < GRAFT_COUNT(functions) || find_clause(p) != UINT32_MAX ||
               graft_lexer_at(lexer, "sum") || graft_lexer_at(lexer, "product") ||
               graft_find_rule_function(lexer->token.text);
    return at_attr(p, &attr) || graft_parse_real(lexer->token.text, false, &number) ||
           graft_lexer_at(lexer, "true") || graft_lexer_at(lexer, "false");
}

static graft_status parse_primary(graft_rule_parser *p, graft_term *term) {
    graft_lexer *lexer = &p->lexer;
    if (at_attr(p, term))
        return term->value.name.size ? graft_lexer_advance(lexer)
                                     : graft_lexer_expected(lexer, "an attribute's name after the dot");
    *term = (graft_term){GRAFT_TERM_LITERAL};
    if (graft_lexer_at(lexer, "sum") || graft_lexer_at(lexer, "product")) {
        term->kind = graft_lexer_at(lexer, "sum") ? GRAFT_TERM_SUM : GRAFT_TERM_PRODUCT;
        GRAFT_TRY(graft_lexer_advance(lexer));
        GRAFT_TRY(graft_lexer_expect(lexer, "("));
        GRAFT_TRY(graft_parse_term(p, &term->arguments));
        return graft_lexer_expect(lexer, ")");
    }
    /* A file's own clauses hide the functions that came after them, from `splat` on. */
    uint32_t clause = find_clause(p);
    size_t index = find_function(p);
    if (index < GRAFT_COUNT(functions) &&
        (clause == UINT32_MAX || GRAFT_TERM_OP + index < GRAFT_TERM_SPLAT)) {
        term->kind = (graft_term_kind)(GRAFT_TERM_OP + index);
        return parse_function(p, term);
    }
    if (clause != UINT32_MAX) {
        *term = (graft_term){GRAFT_TERM_INFERRED, .value = {lexer->token.text}, .first_clause = clause};
        return parse_function(p, term);
    }
    if (lexer->token.kind == GRAFT_TOKEN_WORD &&
        (term->function = graft_find_rule_function(lexer->token.text)))
        return parse_call(p, term);
    return graft_lexer_at(lexer, "[") ? parse_list(p, term) : parse_literal(p, term);
}

/* If the current token is `symbol`, makes *term the first of two arguments and reads the second. */
static graft_status parse_suffix(graft_rule_parser *p, const char *symbol, graft_term_kind kind,
                                 graft_term *term, bool *found) {
    graft_error *err = p->lexer.err;
    graft_term outer = {kind};
    GRAFT_TRY(graft_lexer_accept(&p->lexer, symbol, found));
    if (!*found)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_PUSH(p->lexer.arena, &outer.arguments, *term));
    *term = outer;
    return graft_parse_term(p, &term->arguments);
}

static graft_status parse_term(graft_rule_parser *p, graft_term *term) {
    bool found;
    if (++p->nesting > GRAFT_MAX_RULE_NESTING)
        return GRAFT_RULE_ERROR(p, p->lexer.token.start, "values nest more than %d deep",
                                GRAFT_MAX_RULE_NESTING);
    GRAFT_TRY(parse_primary(p, term));
    GRAFT_TRY(parse_suffix(p, "[", GRAFT_TERM_ITEM, term, &found));
    if (found)
        GRAFT_TRY(graft_lexer_expect(&p->lexer, "]"));
    GRAFT_TRY(parse_suffix(p, "or", GRAFT_TERM_OR, term, &found));
    p->nesting--;
    return GRAFT_OK;
}

static bool goes_by_attrs(const graft_term *terms, uint32_t count, bool or_types) {
    for (uint32_t i = 0; i < count; i++) {
        const graft_term *term = &terms[i];
        bool plain = term->kind <= GRAFT_TERM_OR || (or_types && term->kind == GRAFT_TERM_TYPE) ||
                     (term->kind <= GRAFT_TERM_DEVICE && term->subject.kind == GRAFT_NAME_MATCHED);
        if (!plain || !goes_by_attrs(term->arguments.items, term->arguments.count, or_types))
            return false;
    }
    return true;
}

bool graft_go_by_attrs(const graft_attr_templates *attrs, bool or_types) {
    for (uint32_t i = 0; i < attrs->count; i++)
        if (!goes_by_attrs(&attrs->items[i].term, 1, or_types))
            return false;
    return true;
}

static bool add_condition(graft_rule_parser *p, graft_condition condition) {
    condition.by_attrs = !condition.callback && goes_by_attrs(&condition.left, 1, false) &&
                         goes_by_attrs(condition.choices.items, condition.choices.count, false);
    return GRAFT_PUSH(p->lexer.arena, &p->rule->conditions, condition);
}

static graft_status parse_choices(graft_rule_parser *p, graft_terms *choices) {
    for (bool more = true; more;) {
        GRAFT_TRY(graft_parse_term(p, choices));
        GRAFT_TRY(graft_lexer_accept(&p->lexer, "|", &more));
    }
    return GRAFT_OK;
}

/* From `start` to the end of the last token before the current one. */
static graft_string text_since(const graft_rule_parser *p, const char *start) {
    return (graft_string){start, (size_t)(p->lexer.previous_end - start)};
}

graft_status graft_parse_callback(graft_rule_parser *p, const graft_rule_callback **callback) {
    graft_string name;
    GRAFT_TRY(graft_lexer_expect(&p->lexer, "@"));
    const char *at = p->lexer.token.start;
    GRAFT_TRY(graft_lexer_name(&p->lexer, "a callback's name", &name));
    for (size_t i = 0; i < p->options.callback_count; i++) {
        *callback = &p->options.callbacks[i];
        if (graft_string_is(name, (*callback)->name))
            return GRAFT_OK;
    }
    return GRAFT_RULE_ERROR(p, at, "no callback is named \"%.*s\"", GRAFT_FMT(name));
}

static graft_status parse_condition(graft_rule_parser *p, graft_condition *condition) {
    graft_lexer *lexer = &p->lexer;
    if (graft_lexer_at(lexer, "@"))
        return graft_parse_callback(p, &condition->callback);
    GRAFT_TRY(parse_term(p, &condition->left));
    while (condition->relation < GRAFT_TRUE && !graft_lexer_at(lexer, relations[condition->relation]))
        condition->relation++;
    if (condition->relation < GRAFT_TRUE) {
        GRAFT_TRY(graft_lexer_advance(lexer));
        return parse_choices(p, &condition->choices);
    }
    bool may_be_truth = condition->left.kind <= GRAFT_TERM_OR ||
                        condition->left.kind == GRAFT_TERM_CONSTANT || condition->left.kind >= GRAFT_TERM_ON;
    return may_be_truth && !graft_lexer_at(lexer, "=")
               ? GRAFT_OK
               : graft_lexer_expected(lexer, "one of == != < <= > >= ~");
}

graft_status graft_parse_conditions(graft_rule_parser *p) {
    graft_error *err = p->lexer.err;
    for (bool more = true; more;) {
        const char *start = p->lexer.token.start;
        graft_condition condition = {0};
        GRAFT_TRY(parse_condition(p, &condition));
        condition.text = text_since(p, start);
        GRAFT_NEED(add_condition(p, condition));
        GRAFT_TRY(graft_lexer_accept(&p->lexer, ",", &more));
    }
    return GRAFT_OK;
}

graft_status graft_parse_attr_conditions(graft_rule_parser *p, graft_string name, graft_rule_operand node) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    bool more;
    GRAFT_TRY(graft_lexer_accept(lexer, "{", &more));
    for (size_t index = 0; more; index++) {
        GRAFT_TRY(graft_lexer_list(lexer, "}", index, &more));
        if (!more)
            break;
        const char *start = lexer->token.start;
        graft_condition condition = {.left = {GRAFT_TERM_ATTR, node}};
        GRAFT_TRY(graft_lexer_name(lexer, "an attribute's name", &condition.left.value.name));
        GRAFT_TRY(graft_lexer_expect(lexer, "="));
        GRAFT_TRY(parse_choices(p, &condition.choices));
        graft_string text = text_since(p, start);
        condition.text = graft_string_format(lexer->arena, "%.*s.%.*s", GRAFT_FMT(name), GRAFT_FMT(text));
        GRAFT_NEED(condition.text.data && add_condition(p, condition));
    }
    return GRAFT_OK;
}

static graft_status parse_attr_template(graft_rule_parser *p, graft_attr_template *attr) {
    graft_lexer *lexer = &p->lexer;
    if (at_attr(p, &attr->term)) {
        attr->name = attr->term.value.name;
        attr->optional = true;
        attr->term.kind = attr->name.size ? GRAFT_TERM_ATTR : GRAFT_TERM_ALL_ATTRS;
        GRAFT_TRY(graft_lexer_advance(lexer));
        return attr->name.size ? GRAFT_OK : graft_lexer_expect(lexer, "*");
    }
    const char *at = lexer->token.start;
    GRAFT_TRY(graft_lexer_name(lexer, "an attribute's name", &attr->name));
    if (!attr->name.size || !graft_lexer_at(lexer, "="))
        return GRAFT_RULE_ERROR(p, at,
                                "expected NAME = VALUE, or NODE.ATTR of a node that the pattern has bound, "
                                "found \"%.*s\"",
                                GRAFT_FMT(attr->name));
    GRAFT_TRY(graft_lexer_advance(lexer));
    return parse_term(p, &attr->term);
}

graft_status graft_parse_attr_templates(graft_rule_parser *p, graft_attr_templates *attrs) {
    graft_error *err = p->lexer.err;
    bool more;
    GRAFT_TRY(graft_lexer_accept(&p->lexer, "{", &more));
    while (more) {
        graft_attr_template attr = {0};
        GRAFT_TRY(graft_lexer_list(&p->lexer, "}", attrs->count, &more));
        if (more)
            GRAFT_TRY(parse_attr_template(p, &attr));
        GRAFT_NEED(!more || GRAFT_PUSH(p->lexer.arena, attrs, attr));
    }
    return GRAFT_OK;
}
