#include "formats/protobuf/text/lexer.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/protobuf/text/text.h"

#include <float.h>
#include <math.h>

enum { S = GRAFT_CHAR_SPACE, C = GRAFT_CHAR_COMMENT, D = GRAFT_CHAR_DIGIT, L = GRAFT_CHAR_LETTER };

/* clang-format off */
const uint8_t graft_text_char_classes[256] = {
    0, 0, 0, 0, 0, 0, 0, 0, 0, S, S, S, S, S, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
    S, 0, 0, C, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, D, D, D, D, D, D, D, D, D, D, 0, 0, 0, 0, 0, 0,
    0, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, 0, 0, 0, 0, L,
    0, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, 0, 0, 0, 0, 0,
};
/* clang-format on */

graft_text_lexer graft_text_lexer_over(graft_string text) {
    graft_string byte_order_mark = GRAFT_S("\xEF\xBB\xBF");
    if (graft_starts_with(text, byte_order_mark))
        text = graft_string_from(text, byte_order_mark.size);
    if (!text.size)
        text = GRAFT_S("");
    /* Where lines end in CR alone, the first comment would otherwise swallow the file. */
    graft_text_lexer lexer = {.start = text.data,
                              .end = text.data + text.size,
                              .line_end = memchr(text.data, '\n', text.size) ? '\n' : '\r'};
    graft_lex_resume(&lexer, text.data);
    return lexer;
}

const char *graft_lex_comment_end(const graft_text_lexer *lexer, const char *at) {
    const char *end = memchr(at, lexer->line_end, (size_t)(lexer->end - at));
    return end ? end : lexer->end;
}

graft_string graft_text_first_field(graft_string text) {
    graft_text_lexer lexer = graft_text_lexer_over(text);
    graft_string name = graft_lex_name(&lexer);
    bool is_field = lexer.at == lexer.end || (*lexer.at && strchr(":{<[", *lexer.at));
    return is_field ? name : GRAFT_S("");
}

bool graft_text_is_blank(graft_string text) {
    graft_text_lexer lexer = graft_text_lexer_over(text);
    return lexer.at == lexer.end;
}

/* NUL at the end. */
static char char_at(const graft_text_lexer *lexer, const char *at) {
    return (char)(at < lexer->end ? *at : 0);
}

static int lower_case(char letter) {
    return letter | 0x20;
}

/* 16 or more if it is no digit in any base. */
static unsigned digit_value(char c) {
    if (graft_char_is(c, D))
        return (unsigned)(c - '0');
    return graft_char_is(c, L) ? (unsigned)(lower_case(c) - 'a' + 10) : 16;
}

static bool continues_word(char c) {
    return graft_char_is(c, L | D) || c == '.';
}

bool graft_lex_integer(graft_text_lexer *lexer, uint64_t *value) {
    const char *at = lexer->at;
    unsigned base = 10;
    if (char_at(lexer, at) == '0') {
        base = lower_case(char_at(lexer, at + 1)) == 'x' ? 16 : 8;
        at += base == 16 ? 2 : 0;
    }
    const char *first = at;
    uint64_t sum = 0;
    for (unsigned digit; (digit = digit_value(char_at(lexer, at))) < base; at++)
        if (graft_unsigned_mul_overflows(sum, base, &sum) || (sum += digit) < digit)
            return false;
    if (at == first || continues_word(char_at(lexer, at)))
        return false;
    *value = sum;
    graft_lex_resume(lexer, at);
    return true;
}

static bool lex_named_real(graft_text_lexer *lexer, double *value) {
    graft_string name = graft_lex_name(lexer);
    bool infinite =
        graft_equal_in_any_case(name, GRAFT_S("inf")) || graft_equal_in_any_case(name, GRAFT_S("infinity"));
    *value = infinite ? INFINITY : NAN;
    if (infinite || graft_equal_in_any_case(name, GRAFT_S("nan")))
        return true;
    lexer->at = name.data;
    return false;
}

/* Digits, whose value is right if there are no more than 19. */
typedef struct digits {
    uint64_t value;
    size_t count;
} digits;

static const char *add_digits(const graft_text_lexer *lexer, const char *at, digits *sum) {
    for (; graft_char_is(char_at(lexer, at), D); at++, sum->count++)
        sum->value = sum->value * 10 + (uint64_t)(*at - '0');
    return at;
}

/* If the digits and the power of ten are both exact as doubles, one operation rounds correctly. */
static bool scale_exactly(digits mantissa, int64_t exponent, double *value) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    uint64_t power = (uint64_t)(exponent < 0 ? -exponent : exponent);
    if (FLT_EVAL_METHOD != 0 || mantissa.count > DBL_DIG || power >= GRAFT_COUNT(powers))
        return false;
    *value = exponent < 0 ? (double)mantissa.value / powers[power] : (double)mantissa.value * powers[power];
    return true;
}

bool graft_lex_real(graft_text_lexer *lexer, double *value) {
    if (graft_char_is(char_at(lexer, lexer->at), L))
        return lex_named_real(lexer, value);
    digits mantissa = {0}, exponent = {0};
    const char *at = add_digits(lexer, lexer->at, &mantissa);
    size_t whole_count = mantissa.count;
    if (char_at(lexer, at) == '.')
        at = add_digits(lexer, at + 1, &mantissa);
    if (!mantissa.count || (whole_count > 1 && *lexer->at == '0'))
        return false;
    char sign = '+';
    if (lower_case(char_at(lexer, at)) == 'e') {
        sign = char_at(lexer, ++at);
        at = add_digits(lexer, at + (sign == '+' || sign == '-'), &exponent);
        if (!exponent.count)
            return false;
    }
    graft_string number = {lexer->at, (size_t)(at - lexer->at)};
    at += lower_case(char_at(lexer, at)) == 'f';
    if (continues_word(char_at(lexer, at)))
        return false;
    int64_t scale =
        (sign == '-' ? -1 : 1) * (int64_t)(uint32_t)exponent.value - (int64_t)(mantissa.count - whole_count);
    bool exact = exponent.count <= 9 && scale_exactly(mantissa, scale, value);
    if (!exact && !graft_parse_real(number, false, value))
        return false;
    graft_lex_resume(lexer, at);
    return true;
}

/* Reads up to `most` digits, and returns how many there were. */
GRAFT_INLINE unsigned read_code(const graft_text_lexer *lexer, const char **at, unsigned base, unsigned most,
                                uint32_t *code) {
    unsigned count = 0;
    *code = 0;
    for (unsigned digit; count < most && (digit = digit_value(char_at(lexer, *at))) < base; count++, ++*at)
        *code = *code * base + digit;
    return count;
}

static char *put_utf8(char *out, uint32_t code) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[tail] | code >> 6 * tail);
    while (tail--)
        *out++ = (char)(0x80 | (code >> 6 * tail & 0x3F));
    return out;
}

/* `*at` is at the u or U. A UTF-16 pair, as JSON tools write it, is one character; half of one is none. */
static bool read_code_point(const graft_text_lexer *lexer, const char **at, uint32_t *code) {
    enum { HIGH = 0xD800, LOW = 0xDC00, HALF_RANGE = 0x400 };
    unsigned width = *(*at)++ == 'u' ? 4 : 8;
    if (read_code(lexer, at, 16, width, code) != width)
        return false;
    if (*code - HIGH < HALF_RANGE && char_at(lexer, *at) == '\\' && char_at(lexer, *at + 1) == 'u') {
        uint32_t low;
        *at += 2;
        if (read_code(lexer, at, 16, 4, &low) != 4 || low - LOW >= HALF_RANGE)
            return false;
        *code = 0x10000 + (*code - HIGH) * HALF_RANGE + (low - LOW);
    }
    return *code <= 0x10FFFF && *code - HIGH >= 2 * HALF_RANGE;
}

/* `*at` is just past the backslash. Returns the end of the bytes written, or NULL for a bad escape. */
GRAFT_INLINE char *unescape(const graft_text_lexer *lexer, const char **at, char *out) {
    static const char simple[256] = {
        ['a'] = '\a', ['b'] = '\b', ['f'] = '\f',  ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
        ['v'] = '\v', ['?'] = '?',  ['\\'] = '\\', ['\''] = '\'', ['"'] = '"'};
    char kind = char_at(lexer, *at);
    uint32_t code;
    if (read_code(lexer, at, 8, 3, &code)) {
        *out = (char)code;
        return code <= UINT8_MAX ? out + 1 : NULL;
    }
    if (lower_case(kind) == 'u')
        return read_code_point(lexer, at, &code) ? put_utf8(out, code) : NULL;
    *at += graft_char_is(kind, L | D) || simple[(unsigned char)kind];
    if (lower_case(kind) == 'x' && read_code(lexer, at, 16, 2, &code)) {
        *out = (char)code;
        return out + 1;
    }
    *out = simple[(unsigned char)kind];
    return *out ? out + 1 : NULL;
}

/* Non-zero in the first byte that is below `bound`, and zero before it. */
GRAFT_INLINE uint64_t mark_below(uint64_t word, uint8_t bound) {
    return (word - GRAFT_EVERY_BYTE(bound)) & ~word & GRAFT_EVERY_BYTE(0x80);
}

/* How many of the next eight bytes surely stand for themselves. */
GRAFT_INLINE size_t plain_bytes(const char *at, char quote) {
    uint64_t word = graft_load_word(at);
    return graft_zero_bytes(mark_below(word, ' ') | mark_below(word ^ GRAFT_EVERY_BYTE('\\'), 1) |
                            mark_below(word ^ GRAFT_EVERY_BYTE((uint8_t)quote), 1));
}

static graft_status fail_escape(const graft_text_lexer *lexer, const char *start, const char *end,
                                graft_error *err) {
    graft_lex_fail_at(lexer, start, GRAFT_ERR_INVALID, err);
    graft_error_append(err,
                       "found \"%.*s\", expected an escape such as \\n, \\377, \\xff or \\u00e9; "
                       "a backslash itself is written \\\\",
                       (int)(end - start), start);
    return GRAFT_ERR_INVALID;
}

static graft_status fail_unclosed(const graft_text_lexer *lexer, const char *place, graft_error *err) {
    if (place < lexer->end && *place == '\n' && place[-1] == '\r')
        place--;
    graft_lex_unexpected(lexer, place, "the closing quote", err);
    graft_error_append(err, " of the string that starts in column %zu",
                       graft_lex_position(lexer, lexer->at).column);
    return GRAFT_ERR_INVALID;
}

graft_status graft_lex_string(graft_text_lexer *lexer, graft_encoder *encoder, graft_error *err) {
    /* One step writes at most a word and an escape, so room is asked for once a chunk. */
    enum { CHUNK = 256, STEP = 16 };
    const char quote = *lexer->at, line_end = lexer->line_end, *at = lexer->at + 1, *end = lexer->end;
    for (;;) {
        char *out = graft_encoder_room(encoder, CHUNK + STEP);
        GRAFT_NEED(out);
        for (const char *full = out + CHUNK; out < full;) {
            if (end - at > 8) {
                size_t plain = plain_bytes(at, quote);
                memcpy(out, at, 8);
                at += plain;
                out += plain;
                if (plain == 8)
                    continue;
            }
            if (at == end || *at == line_end || !*at)
                return fail_unclosed(lexer, at, err);
            const char *start = at++;
            if (*start == quote) {
                graft_encoder_advance(encoder, out);
                graft_lex_resume(lexer, at);
                return GRAFT_OK;
            }
            if (*start != '\\')
                *out++ = *start;
            else
                out = unescape(lexer, &at, out);
            if (!out)
                return fail_escape(lexer, start, at, err);
        }
        graft_encoder_advance(encoder, out);
    }
}

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

graft_text_position graft_lex_position(const graft_text_lexer *lexer, const char *place) {
    graft_text_position position = {1, 1};
    for (const char *at = lexer->start; at < place; at++) {
        if (*at == lexer->line_end)
            position = (graft_text_position){position.line + 1, 1};
        else
            position.column += !continues_character(*at);
    }
    return position;
}

graft_status graft_lex_fail_at(const graft_text_lexer *lexer, const char *place, graft_status status,
                               graft_error *err) {
    graft_text_position position = graft_lex_position(lexer, place);
    return graft_fail(err, status, "%zu:%zu: ", position.line, position.column);
}

static void describe_token(const graft_text_lexer *lexer, const char *place, graft_error *err) {
    enum { LONGEST = 60 };
    char first = char_at(lexer, place);
    if (place == lexer->end) {
        graft_error_append(err, "the end of the text");
    } else if (first == '\n' || first == '\r') {
        graft_error_append(err, "the end of the line");
    } else if (first == '"' || first == '\'') {
        graft_error_append(err, "a string");
    } else if ((unsigned char)first < ' ' || (unsigned char)first > '~') {
        graft_error_append(err, "the byte 0x%02X", (unsigned char)first);
    } else {
        int size = 1;
        if (continues_word(first) || first == '-')
            while (size < LONGEST &&
                   (continues_word(char_at(lexer, place + size)) || char_at(lexer, place + size) == '-' ||
                    char_at(lexer, place + size) == '+'))
                size++;
        graft_error_append(err, "\"%.*s%s\"", size, place, size == LONGEST ? "..." : "");
    }
}

graft_status graft_lex_unexpected(const graft_text_lexer *lexer, const char *place, const char *expected,
                                  graft_error *err) {
    graft_lex_fail_at(lexer, place, GRAFT_ERR_INVALID, err);
    graft_error_append(err, "found ");
    describe_token(lexer, place, err);
    graft_error_append(err, ", expected %s", expected);
    return GRAFT_ERR_INVALID;
}
