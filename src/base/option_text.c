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

static graft_status parse_amount(const char *name, const char *text, int64_t least, bool is_bytes,
                                 uint64_t *value, graft_error *err) {
    static const char units[] = "KMG";
    if (!text)
        return GRAFT_OK;
    graft_string digits = graft_str(text);
    const char *unit = is_bytes && digits.size ? strchr(units, text[digits.size - 1]) : NULL;
    int64_t number = 0, shift = unit ? 10 * (unit - units + 1) : 0;
    digits.size -= unit != NULL;
    if (!graft_parse_int(digits, &number) || number < least || number > INT64_MAX >> shift)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "%s: expected a whole number%s%s, found \"%s\"", name,
                          least ? " above 0" : "", is_bytes ? ", with or without K, M or G" : "", text);
    *value = (uint64_t)number << shift;
    return GRAFT_OK;
}

static graft_status parse_size(const char *name, const char *text, int64_t least, size_t *value,
                               graft_error *err) {
    uint64_t amount = 0;
    GRAFT_TRY(parse_amount(name, text, least, false, &amount, err));
    if (text)
        *value = (size_t)GRAFT_MIN(amount, SIZE_MAX);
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

graft_status graft_parse_bytes(const char *name, const char *text, uint64_t *value, graft_error *err) {
    GRAFT_REQUIRE(name);
    GRAFT_REQUIRE(value);
    return parse_amount(name, text, 1, true, value, err);
}
