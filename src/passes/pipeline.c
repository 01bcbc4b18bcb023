#include "passes/pipeline.h"

#include "base/output.h"
#include "graph/notation/lexer.h"

enum { DEEPEST_REPEAT = 8 };

typedef struct parser {
    graft_lexer lexer;
    const graft_pipeline_options *options;
    graft_steps *steps;
} parser;

static graft_status find_pass(const parser *p, graft_step *step) {
    const graft_lexer *lexer = &p->lexer;
    graft_nearest nearest = graft_nearest_to(lexer->token.text);
    size_t own = p->options->pass_count;
    if (lexer->token.kind != GRAFT_TOKEN_WORD)
        return graft_lexer_expected(lexer, "the name of a pass");
    for (size_t i = 0; (step->pass = i < own ? &p->options->passes[i] : graft_builtin_pass(i - own)); i++) {
        step->is_builtin = i >= own;
        if (graft_lexer_at(lexer, step->pass->name))
            return GRAFT_OK;
        graft_nearest_offer(&nearest, graft_str(step->pass->name));
    }
    graft_fail(lexer->err, GRAFT_ERR_ARGUMENT, "there is no pass \"%.*s\"", GRAFT_FMT(lexer->token.text));
    graft_error_suggest(lexer->err, &nearest);
    return graft_lexer_blame(lexer, lexer->token.start, GRAFT_ERR_ARGUMENT);
}

static graft_status check_option(const graft_lexer *lexer, const graft_step *step) {
    graft_string rest = graft_str(step->pass->options), option, given = lexer->token.text;
    for (uint32_t i = 0; i < step->arguments.count; i++)
        if (graft_string_equal(step->arguments.items[i].name, given))
            return graft_lexer_expected(lexer, "each option only once");
    while (graft_string_split(&rest, ',', &option)) {
        if (graft_string_equal(graft_string_trim(option), given))
            return GRAFT_OK;
    }
    if (lexer->token.kind != GRAFT_TOKEN_WORD)
        return graft_lexer_expected(lexer, "the name of an option");
    graft_fail(lexer->err, GRAFT_ERR_ARGUMENT, "pass %s has no option \"%.*s\"", step->pass->name,
               GRAFT_FMT(given));
    if (step->pass->options)
        graft_error_append(lexer->err, "; it takes %s, and a list is written [a, b]", step->pass->options);
    return graft_lexer_blame(lexer, lexer->token.start, GRAFT_ERR_ARGUMENT);
}

/* A quoted string, or the raw text up to the next comma or closing bracket, so paths and globs need no
 * quotes. */
static graft_status append_item(graft_lexer *lexer, graft_buffer *value) {
    graft_error *err = lexer->err;
    graft_string item = lexer->token.text;
    if (lexer->token.kind != GRAFT_TOKEN_STRING) {
        item = (graft_string){lexer->token.start, strcspn(lexer->token.start, ",)]")};
        lexer->next = item.data + item.size;
        if (!(item = graft_string_trim(item)).size)
            return graft_lexer_expected(lexer, "a value");
    }
    GRAFT_NEED(graft_buffer_append(value, item));
    return graft_lexer_advance(lexer);
}

static graft_status parse_value(graft_lexer *lexer, const char **text) {
    graft_error *err = lexer->err;
    graft_buffer value = {lexer->arena};
    bool more;
    GRAFT_TRY(graft_lexer_accept(lexer, "[", &more));
    if (!more)
        GRAFT_TRY(append_item(lexer, &value));
    for (size_t index = 0; more; index++) {
        GRAFT_TRY(graft_lexer_list(lexer, "]", index, &more));
        GRAFT_NEED(!more || !index || graft_buffer_append(&value, GRAFT_S(",")));
        if (more)
            GRAFT_TRY(append_item(lexer, &value));
    }
    GRAFT_NEED(graft_buffer_append(&value, (graft_string){"", 1}));
    *text = value.bytes.items;
    return GRAFT_OK;
}

static graft_status parse_pass(parser *p) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    graft_step step = {0};
    bool more, has_value;
    GRAFT_TRY(find_pass(p, &step));
    GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(graft_lexer_accept(lexer, "(", &more));
    while (more) {
        GRAFT_TRY(graft_lexer_list(lexer, ")", step.arguments.count, &more));
        if (!more)
            break;
        graft_pass_argument argument = {lexer->token.text, "true"};
        GRAFT_TRY(check_option(lexer, &step));
        GRAFT_TRY(graft_lexer_advance(lexer));
        GRAFT_TRY(graft_lexer_accept(lexer, "=", &has_value));
        if (has_value)
            GRAFT_TRY(parse_value(lexer, &argument.value));
        GRAFT_NEED(GRAFT_PUSH(lexer->arena, &step.arguments, argument));
    }
    GRAFT_NEED(GRAFT_PUSH(lexer->arena, p->steps, step));
    return GRAFT_OK;
}

/* The whole text is a list that its end closes. */
static graft_status parse_steps(parser *p, unsigned depth) {
    graft_lexer *lexer = &p->lexer;
    graft_error *err = lexer->err;
    for (size_t index = 0;; index++) {
        bool more;
        if (!depth && index && !graft_lexer_at(lexer, ",") && lexer->token.kind != GRAFT_TOKEN_END)
            return graft_lexer_expected(lexer, "a comma");
        GRAFT_TRY(graft_lexer_list(lexer, depth ? ")" : "", index, &more));
        if (!more)
            return GRAFT_OK;
        if (!graft_lexer_at(lexer, "repeat")) {
            GRAFT_TRY(parse_pass(p));
            continue;
        }
        if (depth == DEEPEST_REPEAT)
            return graft_lexer_expected(lexer, "a pass, since repeat nests no deeper");
        uint32_t at = p->steps->count;
        GRAFT_NEED(GRAFT_PUSH(lexer->arena, p->steps, (graft_step){0}));
        GRAFT_TRY(graft_lexer_advance(lexer));
        GRAFT_TRY(graft_lexer_expect(lexer, "("));
        GRAFT_TRY(parse_steps(p, depth + 1));
        p->steps->items[at].length = p->steps->count - at - 1;
    }
}

graft_status graft_parse_pipeline(const char *text, const graft_pipeline_options *options,
                                  graft_arena *storage, graft_steps *steps, graft_error *err) {
    parser p = {.options = options, .steps = steps};
    graft_status status = graft_lexer_start(&p.lexer, graft_str(text), storage, err);
    if (status == GRAFT_OK)
        status = parse_steps(&p, 0);
    if (status == GRAFT_OK || status == GRAFT_ERR_NO_MEMORY)
        return status;
    graft_error_prepend(err, "pipeline");
    if (err)
        err->status = GRAFT_ERR_ARGUMENT;
    return GRAFT_ERR_ARGUMENT;
}
