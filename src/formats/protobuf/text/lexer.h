/* The tokens of the protobuf text format. The parser asks for the kind that it expects; a function that
 * finds it moves past it and the space that follows, and one that does not stays where it was. */
#ifndef GRAFT_FORMATS_PROTOBUF_TEXT_LEXER_H
#define GRAFT_FORMATS_PROTOBUF_TEXT_LEXER_H

#include "formats/protobuf/encoder.h"

typedef struct graft_text_lexer {
    const char *at, *end; /* `at` is the start of the next token. */
    const char *start;    /* Of the text, past any byte-order mark. */
    char line_end;
} graft_text_lexer;

graft_text_lexer graft_text_lexer_over(graft_string text);

enum { GRAFT_CHAR_SPACE = 1, GRAFT_CHAR_COMMENT = 2, GRAFT_CHAR_DIGIT = 4, GRAFT_CHAR_LETTER = 8 };

extern const uint8_t graft_text_char_classes[256];

GRAFT_INLINE bool graft_char_is(char c, unsigned classes) {
    return graft_text_char_classes[(unsigned char)c] & classes;
}

#define GRAFT_EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* How many zero bytes the word starts with. */
GRAFT_INLINE size_t graft_zero_bytes(uint64_t word) {
    return word ? graft_lowest_bit(word) / 8 : sizeof word;
}

const char *graft_lex_comment_end(const graft_text_lexer *lexer, const char *at);

/* Moves to the first token at or after `at`. */
GRAFT_INLINE void graft_lex_resume(graft_text_lexer *lexer, const char *at) {
    const char *end = lexer->end;
    while (at != end && graft_char_is(*at, GRAFT_CHAR_SPACE | GRAFT_CHAR_COMMENT)) {
        if (*at == '#') {
            at = graft_lex_comment_end(lexer, at);
        } else if (*at++ == '\n') {
            /* Indentation is about half of a typical file. */
            for (size_t run = 8; run == 8 && end - at >= 8; at += run)
                run = graft_zero_bytes(graft_load_word(at) ^ GRAFT_EVERY_BYTE(' '));
        }
    }
    lexer->at = at;
}

GRAFT_INLINE bool graft_lex_sees(const graft_text_lexer *lexer, char symbol) {
    return lexer->at != lexer->end && *lexer->at == symbol;
}

GRAFT_INLINE bool graft_lex_symbol(graft_text_lexer *lexer, char symbol) {
    if (!graft_lex_sees(lexer, symbol))
        return false;
    graft_lex_resume(lexer, lexer->at + 1);
    return true;
}

/* Empty, but still placed in the text, if the next token is not a name. */
GRAFT_INLINE graft_string graft_lex_name(graft_text_lexer *lexer) {
    const char *start = lexer->at, *at = start;
    if (at != lexer->end && graft_char_is(*at, GRAFT_CHAR_LETTER)) {
        while (++at != lexer->end && graft_char_is(*at, GRAFT_CHAR_LETTER | GRAFT_CHAR_DIGIT)) {
        }
        graft_lex_resume(lexer, at);
    }
    return (graft_string){start, (size_t)(at - start)};
}

/* Decimal, octal or hexadecimal, without a sign, and below 2^64. */
bool graft_lex_integer(graft_text_lexer *lexer, uint64_t *value);

/* A decimal number without a sign, inf or nan. */
bool graft_lex_real(graft_text_lexer *lexer, double *value);

GRAFT_INLINE bool graft_lex_sees_string(const graft_text_lexer *lexer) {
    return graft_lex_sees(lexer, '"') || graft_lex_sees(lexer, '\'');
}

/* Appends the bytes that the quoted string at the cursor stands for. */
graft_status graft_lex_string(graft_text_lexer *lexer, graft_encoder *encoder, graft_error *err);

typedef struct graft_text_position {
    size_t line, column; /* From 1. A column is one character, a tab included. */
} graft_text_position;

graft_text_position graft_lex_position(const graft_text_lexer *lexer, const char *place);

/* Starts an error with "line:column: ". */
graft_status graft_lex_fail_at(const graft_text_lexer *lexer, const char *place, graft_status status,
                               graft_error *err);

/* Reports "line:column: found TOKEN, expected EXPECTED", to which the caller may append. */
graft_status graft_lex_unexpected(const graft_text_lexer *lexer, const char *place, const char *expected,
                                  graft_error *err);

#endif
