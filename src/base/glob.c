#include "base/glob.h"

#include "base/memory.h"

/* Takes one character off the front. Its bytes, the first highest, order it as its code point does. */
static uint32_t take(const char **at) {
    uint32_t first = (unsigned char)*(*at)++, character = first << 24;
    for (int shift = 16; first >= 0xC0 && shift >= 0 && (**at & 0xC0) == 0x80; shift -= 8)
        character |= (uint32_t)(unsigned char)*(*at)++ << shift;
    return character;
}

/* A backslash makes the next character stand for itself. */
static uint32_t take_literal(const char **at) {
    *at += (*at)[0] == '\\' && (*at)[1];
    return take(at);
}

/* The ranges of the class whose name is at the front, which is then taken off. NULL if there is none. */
static const char *take_class(const char **at) {
    static const struct {
        char name[11], ranges[9];
    } classes[] = {{"[:alnum:]", "09AZaz"},   {"[:alpha:]", "AZaz"},
                   {"[:blank:]", "\t\t  "},   {"[:cntrl:]", "\1\37\177\177"},
                   {"[:digit:]", "09"},       {"[:graph:]", "!~"},
                   {"[:lower:]", "az"},       {"[:print:]", " ~"},
                   {"[:punct:]", "!/:@[`{~"}, {"[:space:]", "\t\r  "},
                   {"[:upper:]", "AZ"},       {"[:xdigit:]", "09AFaf"}};
    for (size_t i = 0; **at == '[' && i < GRAFT_COUNT(classes); i++)
        if (!strncmp(*at, classes[i].name, strlen(classes[i].name))) {
            *at += strlen(classes[i].name);
            return classes[i].ranges;
        }
    return NULL;
}

/* `at` follows a set's "[". Gives what follows its "]", or NULL if it has none. */
static const char *read_set(const char *at, uint32_t character, bool *matches) {
    bool negated = *at == '!' || *at == '^', found = false;
    at += negated;
    /* A "]" that comes first is a member. */
    for (const char *first = at; *at && (*at != ']' || at == first);) {
        const char *ranges = take_class(&at);
        if (!ranges) {
            uint32_t low = take_literal(&at), high = low;
            if (at[0] == '-' && at[1] && at[1] != ']') {
                at++;
                high = take_literal(&at);
            }
            found |= low <= character && character <= high;
        }
        while (ranges && *ranges) {
            uint32_t low = take(&ranges), high = take(&ranges);
            found |= low <= character && character <= high;
        }
    }
    *matches = found != negated;
    return *at ? at + 1 : NULL;
}

/* Takes one element that is not a star off the pattern, and tells whether it stands for the character. */
static bool take_match(const char **pattern, uint32_t character) {
    bool matches = true;
    const char *rest = **pattern == '?'   ? *pattern + 1
                       : **pattern == '[' ? read_set(*pattern + 1, character, &matches)
                                          : NULL;
    if (!rest)
        return take_literal(pattern) == character;
    *pattern = rest;
    return matches;
}

bool graft_glob_matches(const char *pattern, const char *text) {
    /* After a mismatch the last star takes one more character. No earlier star ever has to. */
    const char *after_star = NULL, *star_end = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = text;
        } else if (!*pattern || !take_match(&pattern, take(&text))) {
            if (!after_star)
                return false;
            take(&star_end);
            pattern = after_star;
            text = star_end;
        }
    }
    return !pattern[strspn(pattern, "*")];
}
