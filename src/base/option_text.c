#include "base/option_text.h"

#include "base/arguments.h"
#include "base/memory.h"
#include "base/text.h"

graft_status graft_parse_choice(const char *name, const char *text, const char *const *choices, size_t *index,
                                graft_error *err) {
    if (!text)
        return GRAFT_OK;
    graft_nearest nearest = graft_nearest_to(graft_str(text));
    for (size_t i = 0; choices[i]; i++) {
        if (!strcmp(text, choices[i])) {
            *index = i;
            return GRAFT_OK;
        }
        graft_nearest_offer(&nearest, graft_str(choices[i]));
    }
    graft_fail(err, GRAFT_ERR_ARGUMENT, "%s: expected %s", name, choices[0]);
    for (size_t i = 1; choices[i]; i++)
        graft_error_append(err, "%s%s", choices[i + 1] ? ", " : " or ", choices[i]);
    graft_error_append(err, ", found \"%s\"", text);
    graft_error_suggest(err, &nearest);
    return GRAFT_ERR_ARGUMENT;
}

graft_status graft_parse_flag(const char *name, const char *text, bool *value, graft_error *err) {
    static const char *const words[] = {"true", "false", NULL};
    size_t index = 0;
    GRAFT_TRY(graft_parse_choice(name, text, words, &index, err));
    if (text)
        *value = index == 0;
    return GRAFT_OK;
}

static graft_status parse_size(const char *name, const char *text, int64_t least, size_t *value,
                               graft_error *err) {
    int64_t number = 0;
    if (!text)
        return GRAFT_OK;
    if (!graft_parse_int(graft_str(text), &number) || number < least)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "%s: expected a whole number%s, found \"%s\"", name,
                          least ? " above 0" : "", text);
    *value = (size_t)GRAFT_MIN((uint64_t)number, SIZE_MAX);
    return GRAFT_OK;
}

graft_status graft_parse_count(const char *name, const char *text, size_t *value, graft_error *err) {
    GRAFT_REQUIRE(name);
    GRAFT_REQUIRE(value);
    return parse_size(name, text, 0, value, err);
}

graft_status graft_parse_limit(const char *name, const char *text, size_t *value, graft_error *err) {
    return parse_size(name, text, 1, value, err);
}

/* G and GiB are powers of 1024, and GB of 1000. 0 if it is no unit of bytes, as Gb is not. */
static double bytes_in_unit(const char *unit) {
    static const char prefixes[] = "KMGTkmgt";
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    bool is_lower = prefix && *prefix >= 'a';
    unit += prefix != NULL;
    bool is_binary = prefix && *unit == 'i';
    unit += is_binary;
    bool has_b = *unit == 'B' || (is_lower && *unit == 'b');
    double bytes = !unit[has_b] || !strcmp(unit + has_b, "/s");
    for (ptrdiff_t power = prefix ? (prefix - prefixes) % 4 + 1 : 0; power; power--)
        bytes *= has_b && !is_binary ? 1000 : 1024;
    return bytes;
}

graft_status graft_parse_bytes(const char *name, const char *text, uint64_t *value, graft_error *err) {
    GRAFT_REQUIRE(name);
    GRAFT_REQUIRE(value);
    if (!text)
        return GRAFT_OK;
    size_t digits = strspn(text, "0123456789.eE+");
    double number = 0, unit = bytes_in_unit(text + digits + strspn(text + digits, " "));
    bool is_amount = graft_parse_real((graft_string){text, digits}, false, &number) && number * unit >= 1 &&
                     number * unit <= 0x1p63;
    if (!is_amount || (unit == 1 && number != (double)(uint64_t)number))
        return graft_fail(
            err, GRAFT_ERR_ARGUMENT,
            "%s: expected a number of bytes above 0, such as 4096, 16e9, 1.5G, 4GiB or 16GB, found \"%s\"",
            name, text);
    *value = GRAFT_MIN((uint64_t)(number * unit + 0.5), (uint64_t)INT64_MAX);
    return GRAFT_OK;
}
