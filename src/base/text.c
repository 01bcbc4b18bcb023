#include "base/text.h"

#include "base/memory.h"

#include <locale.h>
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
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = size < 0 ? NULL : graft_arena_alloc(arena, (size_t)size + 1, 1);
    if (!text)
        return (graft_string){NULL, 0};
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

/* The host may have set a locale with a decimal comma; this switches the calling thread alone. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t before) {
    locale_t ours = uselocale(before);
    if (ours != before)
        freelocale(ours);
}

bool graft_parse_real(graft_string text, bool single, double *value) {
    char terminated[1100], *end; /* The longest exact decimal form of a double has 1,077 characters. */
    if (!text.size || text.size >= sizeof terminated || is_space(text.data[0]))
        return false;
    memcpy(terminated, text.data, text.size);
    terminated[text.size] = '\0';
    locale_t before = enter_c_locale();
    *value = single ? strtof(terminated, &end) : strtod(terminated, &end);
    leave_c_locale(before);
    return end == terminated + text.size;
}

graft_string graft_format_real(char buffer[GRAFT_NUMBER_SIZE], double value, bool single) {
    locale_t before = enter_c_locale();
    for (int digits = single ? 6 : 15; digits <= (single ? 9 : 17); digits++) {
        snprintf(buffer, GRAFT_NUMBER_SIZE, "%.*g", digits, value);
        if ((single ? strtof(buffer, NULL) : strtod(buffer, NULL)) == value)
            break;
    }
    leave_c_locale(before);
    return graft_str(buffer);
}
