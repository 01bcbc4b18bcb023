#include "graph/notation/lexer.h"

static bool is_word_character(char c) {
    /* '-', '.' and '/' come right before the digits. */
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '-' && c <= '9') || c == '_' ||
           c == '%' || c == '+';
}

/* The end of the word at `at`. A minus sign that starts an arrow is not part of it. */
static const char *word_end(const char *at, const char *end) {
    while (at < end && is_word_character(*at) && !(*at == '-' && at + 1 < end && at[1] == '>'))
        at++;
    return at;
}

bool graft_is_word(graft_string text) {
    return text.size && word_end(text.data, text.data + text.size) == text.data + text.size;
}

graft_status graft_lexer_blame(const graft_lexer *lexer, const char *at, graft_status status) {
    size_t line = 1, column = 1;
    if (status == GRAFT_OK)
        return status;
    for (const char *scan = lexer->text.data; scan < at; scan++) {
        line += *scan == '\n';
        column = *scan == '\n' ? 1 : column + ((*scan & 0xc0) != 0x80);
    }
    graft_error_prepend(lexer->err, "%zu:%zu", line, column);
    return status;
}

graft_status graft_lexer_expected(const graft_lexer *lexer, const char *what) {
    graft_string found = lexer->token.text;
    found.size = GRAFT_MIN(found.size, (size_t)80);
    if (lexer->token.kind == GRAFT_TOKEN_END)
        graft_fail(lexer->err, GRAFT_ERR_INVALID, "expected %s, found the end of the text", what);
    else
        graft_fail(lexer->err, GRAFT_ERR_INVALID, "expected %s, found \"%.*s\"", what, GRAFT_FMT(found));
    return graft_lexer_blame(lexer, lexer->token.start, GRAFT_ERR_INVALID);
}

static int hex_digit(char c) {
    static const char digits[] = "0123456789abcdef";
    const char *found = c ? strchr(digits, c >= 'A' && c <= 'F' ? c - 'A' + 'a' : c) : NULL;
    return found ? (int)(found - digits) : -1;
}

static graft_status read_string(graft_lexer *lexer, const char *start, const char *end) {
    graft_error *err = lexer->err;
    const char *close = start + 1;
    while (close < end && *close != *start && *close != '\n')
        close += *close == '\\' && close + 1 < end ? 2 : 1;
    if (close == end || *close != *start)
        return graft_lexer_blame(lexer, start,
                                 graft_fail(err, GRAFT_ERR_INVALID, "this string has no closing quote"));
    char *text;
    size_t size = 0;
    GRAFT_NEED(GRAFT_ALLOC(lexer->arena, text, (size_t)(close - start)));
    for (const char *at = start + 1; at < close; at++) {
        static const char letters[] = "nrt\\\"'", meanings[] = "\n\r\t\\\"'";
        if (*at != '\\') {
            text[size++] = *at;
        } else if (*++at && strchr(letters, *at)) {
            text[size++] = meanings[strchr(letters, *at) - letters];
        } else if (*at == 'x' && close - at > 2 && hex_digit(at[1]) >= 0 && hex_digit(at[2]) >= 0) {
            text[size++] = (char)(hex_digit(at[1]) * 16 + hex_digit(at[2]));
            at += 2;
        } else {
            graft_fail(err, GRAFT_ERR_INVALID, "unknown escape; use \\n, \\r, \\t, \\\\, \\\" or \\xNN");
            return graft_lexer_blame(lexer, at - 1, GRAFT_ERR_INVALID);
        }
    }
    lexer->token = (graft_token){GRAFT_TOKEN_STRING, {text, size}, start};
    lexer->next = close + 1;
    return GRAFT_OK;
}

static const char *skip_blanks(const char *at, const char *end) {
    while (at < end && (*at == ' ' || (*at >= '\t' && *at <= '\r') || *at == '#'))
        if (*at++ == '#')
            while (at < end && *at != '\n' && *at != '\r')
                at++;
    return at;
}

graft_status graft_lexer_advance(graft_lexer *lexer) {
    const char *end = lexer->text.data + lexer->text.size, *start = skip_blanks(lexer->next, end);
    lexer->previous_end = lexer->next;
    if (start < end && (*start == '"' || *start == '\''))
        return read_string(lexer, start, end);
    const char *stop = word_end(start, end);
    graft_token_kind kind = start == end   ? GRAFT_TOKEN_END
                            : stop > start ? GRAFT_TOKEN_WORD
                                           : GRAFT_TOKEN_SYMBOL;
    if (kind == GRAFT_TOKEN_SYMBOL) {
        stop++;
        if (stop < end && ((*stop == '>' && (*start == '-' || *start == '=')) ||
                           (*stop == '=' && *start && strchr("=!<>", *start))))
            stop++;
        while (stop < end && (*stop & 0xc0) == 0x80) /* A whole UTF-8 character, for messages. */
            stop++;
    }
    lexer->token = (graft_token){kind, {start, (size_t)(stop - start)}, start};
    lexer->next = stop;
    return GRAFT_OK;
}

graft_status graft_lexer_start(graft_lexer *lexer, graft_string text, graft_arena *arena, graft_error *err) {
    if (graft_starts_with(text, GRAFT_S("\xff\xfe")) || graft_starts_with(text, GRAFT_S("\xfe\xff")))
        return graft_fail(err, GRAFT_ERR_INVALID, "1:1: this is UTF-16 text; save it as UTF-8");
    text = text.size ? graft_string_from(text, graft_starts_with(text, GRAFT_S("\xef\xbb\xbf")) ? 3 : 0)
                     : GRAFT_S("");
    *lexer = (graft_lexer){.text = text, .next = text.data, .arena = arena, .err = err};
    return graft_lexer_advance(lexer);
}

bool graft_lexer_at_keyword(const graft_lexer *lexer, const char *keyword) {
    graft_lexer ahead = *lexer;
    return graft_lexer_at(lexer, keyword) &&
           (graft_lexer_advance(&ahead) != GRAFT_OK || !graft_lexer_at(&ahead, "="));
}

graft_status graft_lexer_accept(graft_lexer *lexer, const char *text, bool *found) {
    *found = graft_lexer_at(lexer, text);
    return *found ? graft_lexer_advance(lexer) : GRAFT_OK;
}

graft_status graft_lexer_expect(graft_lexer *lexer, const char *text) {
    if (graft_lexer_at(lexer, text))
        return graft_lexer_advance(lexer);
    graft_string quoted = graft_string_format(lexer->arena, "\"%s\"", text);
    return quoted.data ? graft_lexer_expected(lexer, quoted.data) : graft_no_memory(lexer->err);
}

graft_status graft_lexer_name(graft_lexer *lexer, const char *what, graft_string *name) {
    *name = lexer->token.text;
    bool is_name = lexer->token.kind == GRAFT_TOKEN_WORD || lexer->token.kind == GRAFT_TOKEN_STRING;
    return is_name ? graft_lexer_advance(lexer) : graft_lexer_expected(lexer, what);
}

graft_status graft_lexer_int(graft_lexer *lexer, const char *what, int64_t least, int64_t most,
                             int64_t *value) {
    bool valid = lexer->token.kind == GRAFT_TOKEN_WORD && graft_parse_int(lexer->token.text, value) &&
                 *value >= least && *value <= most;
    return valid ? graft_lexer_advance(lexer) : graft_lexer_expected(lexer, what);
}

graft_status graft_lexer_type(graft_lexer *lexer, graft_type *type) {
    *type = graft_type_from_name(lexer->token.text);
    if (!*type && !graft_lexer_at(lexer, "unknown")) {
        graft_nearest nearest = graft_nearest_to(lexer->token.text);
        for (graft_type other = 1; other < GRAFT_TYPE_COUNT; other++)
            graft_nearest_offer(&nearest, graft_str(graft_type_name(other)));
        graft_lexer_expected(lexer, "a type");
        graft_error_suggest(lexer->err, &nearest);
        return GRAFT_ERR_INVALID;
    }
    bool is_ref;
    GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(graft_lexer_accept(lexer, "&", &is_ref));
    *type |= is_ref ? GRAFT_TYPE_REF : 0;
    return GRAFT_OK;
}

graft_status graft_lexer_list(graft_lexer *lexer, const char *close, size_t index, bool *more) {
    if (index && !graft_lexer_at(lexer, close)) {
        if (!graft_lexer_at(lexer, ",")) {
            graft_string what = graft_string_format(lexer->arena, "\",\" or \"%s\"", close);
            return what.data ? graft_lexer_expected(lexer, what.data) : graft_no_memory(lexer->err);
        }
        GRAFT_TRY(graft_lexer_advance(lexer));
    }
    *more = !graft_lexer_at(lexer, close);
    return *more ? GRAFT_OK : graft_lexer_advance(lexer);
}
