/* Strings and numbers as text, in any locale. */
#ifndef GRAFT_BASE_TEXT_H
#define GRAFT_BASE_TEXT_H

#include "graft/base.h"

/* A graft_string from a literal. */
#define GRAFT_S(literal) ((graft_string){"" literal, sizeof(literal) - 1})

static inline bool graft_string_is(graft_string string, const char *text) {
    return graft_string_equal(string, graft_str(text));
}

static inline bool graft_starts_with(graft_string string, graft_string prefix) {
    return string.size >= prefix.size && graft_string_equal((graft_string){string.data, prefix.size}, prefix);
}

static inline bool graft_ends_with(graft_string string, graft_string suffix) {
    return string.size >= suffix.size &&
           (!suffix.size || !memcmp(string.data + string.size - suffix.size, suffix.data, suffix.size));
}

static inline graft_string graft_string_from(graft_string string, size_t offset) {
    return (graft_string){offset ? string.data + offset : string.data, string.size - offset};
}

/* Of ASCII letters only, whatever the locale. */
static inline int graft_lower_case(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static inline bool graft_equal_in_any_case(graft_string a, graft_string b) {
    for (size_t i = 0; a.size == b.size && i < a.size; i++)
        if (graft_lower_case(a.data[i]) != graft_lower_case(b.data[i]))
            return false;
    return a.size == b.size;
}

/* Byte order, as strcmp. */
int graft_string_compare(graft_string a, graft_string b);

/* Takes the text up to the next `separator` off the front of `rest`. False once nothing is left. */
bool graft_string_split(graft_string *rest, char separator, graft_string *piece);

/* Without white space at either end. */
graft_string graft_string_trim(graft_string string);

/* Points `string` at a terminated copy of itself. False when out of memory. */
bool graft_string_keep(graft_arena *arena, graft_string *string);

/* Terminated. `data` is NULL when out of memory. */
graft_string graft_string_format(graft_arena *arena, const char *format, ...) GRAFT_PRINTF(2);

/* Splits "name:12". False if the text does not end in a colon and up to nine digits. */
static inline bool graft_split_index(graft_string text, graft_string *name, uint32_t *index) {
    size_t at = text.size;
    uint32_t value = 0, scale = 1;
    for (; at && text.size - at < 9 && text.data[at - 1] >= '0' && text.data[at - 1] <= '9'; scale *= 10)
        value += scale * (uint32_t)(text.data[--at] - '0');
    if (at == 0 || at == text.size || text.data[at - 1] != ':')
        return false;
    *name = (graft_string){text.data, at - 1};
    *index = value;
    return true;
}

enum { GRAFT_NUMBER_SIZE = 32 };

static inline size_t graft_decimal_size(uint64_t value) {
    if (value < 100000)
        return value < 10 ? 1 : 2u + (value >= 100) + (value >= 1000) + (value >= 10000);
    size_t size = 6;
    for (value /= 100000; value >= 10; value /= 10)
        size++;
    return size;
}

/* Writes the value, which has `size` digits, unterminated, and returns its end. */
static inline char *graft_put_digits(char *at, uint64_t value, size_t size) {
    for (char *digit = at + size - 1; digit > at; value /= 10)
        *digit-- = (char)('0' + value % 10);
    *at = (char)('0' + value);
    return at + size;
}

static inline char *graft_put_decimal(char *at, uint64_t value) {
    return graft_put_digits(at, value, graft_decimal_size(value));
}

/* Whole-string decimal parses. */
bool graft_parse_int(graft_string text, int64_t *value);
/* `single` rounds once, to the nearest float. Takes inf and nan. */
bool graft_parse_real(graft_string text, bool single, double *value);

/* Short text that parses back to the same value. */
graft_string graft_format_real(char buffer[GRAFT_NUMBER_SIZE], double value, bool single);

#endif
