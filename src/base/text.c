#include "base/text.h"

#include "base/memory.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int graft_string_compare(graft_string a, graft_string b) {
    size_t shared = GRAFT_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool graft_string_split(graft_string *rest, char separator, graft_string *piece) {
    if (!rest->size)
        return false;
    const char *end = memchr(rest->data, separator, rest->size);
    *piece = (graft_string){rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = graft_string_from(*rest, piece->size + (end != NULL));
    return true;
}

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

graft_string graft_string_trim(graft_string string) {
    while (string.size && is_space(string.data[0]))
        string = graft_string_from(string, 1);
    while (string.size && is_space(string.data[string.size - 1]))
        string.size--;
    return string;
}

bool graft_string_keep(graft_arena *arena, graft_string *string) {
    char *copy = graft_arena_alloc(arena, string->size + 1, 1);
    if (!copy)
        return false;
    if (string->size)
        memcpy(copy, string->data, string->size);
    copy[string->size] = '\0';
    string->data = copy;
    return true;
}

graft_string graft_string_format(graft_arena *arena, const char *format, ...) {
    char local[256]; /* Most text is short, and is then formatted only once. */
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(local, sizeof local, format, arguments);
    va_end(arguments);
    char *text = size < 0 ? NULL : graft_arena_alloc(arena, (size_t)size + 1, 1);
    if (!text)
        return (graft_string){NULL, 0};
    if ((size_t)size < sizeof local)
        return (graft_string){memcpy(text, local, (size_t)size + 1), (size_t)size};
    va_start(arguments, format);
    vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return (graft_string){text, (size_t)size};
}

bool graft_parse_int(graft_string text, int64_t *value) {
    bool negative = text.size && text.data[0] == '-';
    uint64_t magnitude = 0, limit = (uint64_t)INT64_MAX + negative;
    for (size_t i = negative; i < text.size; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9 || magnitude > (limit - digit) / 10)
            return false;
        magnitude = magnitude * 10 + digit;
    }
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    return text.size > (size_t)negative;
}

/* printf and strtod spell the decimal point as the host's locale does: perhaps as a comma, or in several
 * bytes. Standard C cannot switch the locale for one thread, so the point is translated. */

static bool is_same_in_any_locale(char c) {
    return (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '-' || c == '+' ||
           c == '(' || c == ')' || c == '_';
}

/* The longest exact decimal form of a double has 1,077 characters. */
enum { LONGEST_REAL = 1099 };

static bool parse_with_point(graft_string text, graft_string point, bool single, double *value) {
    char local[LONGEST_REAL + GRAFT_NUMBER_SIZE], *end = local, *parsed;
    for (size_t i = 0; i < text.size; i++) {
        if (is_same_in_any_locale(text.data[i])) {
            *end++ = text.data[i];
        } else if (text.data[i] == '.' && point.size) {
            end = (char *)memcpy(end, point.data, point.size) + point.size;
            point.size = 0;
        } else {
            return false;
        }
    }
    *end = '\0';
    *value = single ? strtof(local, &parsed) : strtod(local, &parsed);
    /* C libraries differ in the sign and the payload that they give a NaN. */
    if (*value != *value)
        memcpy(value, &(uint64_t){(uint64_t)(local[0] == '-' ? 0xFFF8 : 0x7FF8) << 48}, sizeof *value);
    return parsed == end;
}

bool graft_parse_real(graft_string text, bool single, double *value) {
    if (!text.size || text.size > LONGEST_REAL)
        return false;
    if (parse_with_point(text, GRAFT_S("."), single, value))
        return true;
    if (!memchr(text.data, '.', text.size))
        return false;
    char sample[GRAFT_NUMBER_SIZE];
    snprintf(sample, sizeof sample, "%.1f", 0.5);
    return parse_with_point(text, (graft_string){sample + 1, strlen(sample) - 2}, single, value);
}

graft_string graft_format_real(char buffer[GRAFT_NUMBER_SIZE], double value, bool single) {
    /* C libraries differ in what they print for these. */
    if (value != value || value > DBL_MAX || value < -DBL_MAX) {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        snprintf(buffer, GRAFT_NUMBER_SIZE, "%s%s", bits >> 63 ? "-" : "", value != value ? "nan" : "inf");
        return graft_str(buffer);
    }
    for (int digits = single ? 6 : 15; digits <= (single ? 9 : 17); digits++) {
        snprintf(buffer, GRAFT_NUMBER_SIZE, "%.*g", digits, value);
        if ((single ? strtof(buffer, NULL) : strtod(buffer, NULL)) == value)
            break;
    }
    char *point = buffer + strspn(buffer, "-0123456789");
    if (*point && *point != 'e' && *point != '.') {
        const char *fraction = point + strcspn(point, "0123456789");
        *point = '.';
        memmove(point + 1, fraction, strlen(fraction) + 1);
    }
    return graft_str(buffer);
}
