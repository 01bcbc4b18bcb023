/* The tokens and attribute values of the notation, shared by graphs, rules and pipelines. */
#ifndef GRAFT_GRAPH_NOTATION_LEXER_H
#define GRAFT_GRAPH_NOTATION_LEXER_H

#include "graph/graph.h"

typedef enum graft_token_kind {
    GRAFT_TOKEN_END,
    GRAFT_TOKEN_WORD,   /* A name or a number. */
    GRAFT_TOKEN_STRING, /* Quoted; `text` is what it stands for. */
    GRAFT_TOKEN_SYMBOL  /* Any other character, or one of -> => == != <= >=. */
} graft_token_kind;

typedef struct graft_token {
    graft_token_kind kind;
    graft_string text;
    const char *start;
} graft_token;

/* A copy of it is a bookmark. White space, line ends, a byte-order mark and # comments are skipped. */
typedef struct graft_lexer {
    graft_string text;
    const char *previous_end, *next; /* Where the token before the current one ends, and the current one. */
    graft_token token;
    graft_arena *arena;
    graft_error *err;
} graft_lexer;

graft_status graft_lexer_start(graft_lexer *lexer, graft_string text, graft_arena *arena, graft_error *err);
graft_status graft_lexer_advance(graft_lexer *lexer);

/* Whether the current token is this symbol or this unquoted word. */
static inline bool graft_lexer_at(const graft_lexer *lexer, const char *text) {
    graft_string token = lexer->token.text; /* Most tries end at the first byte, which spares a strlen. */
    return lexer->token.kind != GRAFT_TOKEN_STRING && (!token.size || *token.data == *text) &&
           graft_string_is(token, text);
}

/* Whether the current word is `keyword`, and not a name that is being defined. */
bool graft_lexer_at_keyword(const graft_lexer *lexer, const char *keyword);

/* Puts "line:column" of `at` before the message, and returns `status`. */
graft_status graft_lexer_blame(const graft_lexer *lexer, const char *at, graft_status status);
/* Fails with "expected WHAT, found TOKEN". */
graft_status graft_lexer_expected(const graft_lexer *lexer, const char *what);

/* Each of these moves past what it reads. */
graft_status graft_lexer_expect(graft_lexer *lexer, const char *text);
/* Moves past the token only if it is `text`. */
graft_status graft_lexer_accept(graft_lexer *lexer, const char *text, bool *found);
/* A word or a string. */
graft_status graft_lexer_name(graft_lexer *lexer, const char *what, graft_string *name);
graft_status graft_lexer_int(graft_lexer *lexer, const char *what, int64_t least, int64_t most,
                             int64_t *value);
graft_status graft_lexer_type(graft_lexer *lexer, graft_type *type);

/* Steps through a comma-separated list whose opening bracket has been read: sets *more, or reads `close`.
 * `index` counts the items so far. */
graft_status graft_lexer_list(graft_lexer *lexer, const char *close, size_t index, bool *more);

/* Reads a value into the lexer's arena; the name of `attr` is left alone. */
graft_status graft_lexer_value(graft_lexer *lexer, graft_attr *attr);
/* "{name = value, ...}", if that comes next. */
graft_status graft_lexer_attrs(graft_lexer *lexer, const graft_attr **items, size_t *count);

/* The types whose elements are written as integers. */
static inline bool graft_is_integer_type(graft_type type) {
    return (type >= GRAFT_TYPE_INT8 && type <= GRAFT_TYPE_UINT32) || type == GRAFT_TYPE_BOOL;
}

/* Whether the text reads back as one word. */
bool graft_is_word(graft_string text);

#endif
