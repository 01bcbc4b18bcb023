/* The options of the `partition` pass, from their text. */
#include "base/arguments.h"
#include "base/memory.h"
#include "base/text.h"
#include "graft/partition.h"

typedef struct option_reader {
    const char *(*text_of)(void *user, const char *name);
    void *user;
    graft_arena *storage;
    graft_error *err;
} option_reader;

static graft_status read_choice(const option_reader *r, const char *name, const char *zero, const char *one,
                                bool *is_one) {
    const char *text = r->text_of(r->user, name);
    *is_one = text && !strcmp(text, one);
    if (!text || *is_one || !strcmp(text, zero))
        return GRAFT_OK;
    graft_nearest nearest = graft_nearest_to(graft_str(text));
    graft_nearest_offer(&nearest, graft_str(zero));
    graft_nearest_offer(&nearest, graft_str(one));
    graft_fail(r->err, GRAFT_ERR_ARGUMENT, "%s: expected %s or %s, found \"%s\"", name, zero, one, text);
    graft_error_suggest(r->err, &nearest);
    return GRAFT_ERR_ARGUMENT;
}

/* Bytes may end in K, M or G, for powers of 1024. */
static graft_status read_amount(const option_reader *r, const char *name, int64_t least, bool is_bytes,
                                uint64_t *amount) {
    static const char units[] = "KMG";
    const char *text = r->text_of(r->user, name);
    graft_string digits = graft_str(text);
    const char *unit = is_bytes && digits.size ? strchr(units, text[digits.size - 1]) : NULL;
    int64_t number = 0, shift = unit ? 10 * (unit - units + 1) : 0;
    digits.size -= unit != NULL;
    if (text && (!graft_parse_int(digits, &number) || number < least || number > INT64_MAX >> shift))
        return graft_fail(r->err, GRAFT_ERR_ARGUMENT, "%s: expected a whole number%s%s, found \"%s\"", name,
                          least ? " above 0" : "", is_bytes ? ", with or without K, M or G" : "", text);
    *amount = (uint64_t)number << shift;
    return GRAFT_OK;
}

static graft_status read_count(const option_reader *r, const char *name, int64_t least, size_t *count) {
    uint64_t amount;
    GRAFT_TRY(read_amount(r, name, least, false, &amount));
    *count = (size_t)GRAFT_MIN(amount, SIZE_MAX);
    return GRAFT_OK;
}

typedef GRAFT_VEC(const char *) text_list;

static bool split(const char *text, char separator, graft_arena *storage, text_list *items) {
    *items = (text_list){0};
    for (graft_string rest = graft_str(text), item; graft_string_split(&rest, separator, &item);) {
        item = graft_string_trim(item);
        if (item.size && (!graft_string_keep(storage, &item) || !GRAFT_PUSH(storage, items, item.data)))
            return false;
    }
    return true;
}

static bool read_pins(const option_reader *r, graft_partition_options *options) {
    text_list items;
    graft_pin *pins;
    if (!split(r->text_of(r->user, "pin"), ',', r->storage, &items) ||
        !GRAFT_ALLOC(r->storage, pins, items.count))
        return false;
    for (uint32_t i = 0; i < items.count; i++) {
        const char *text = items.items[i], *equals = strrchr(text, '=');
        graft_string nodes =
            graft_string_trim((graft_string){text, equals ? (size_t)(equals - text) : strlen(text)});
        if (!graft_string_keep(r->storage, &nodes))
            return false;
        pins[i] = (graft_pin){nodes.data, equals ? equals + 1 + strspn(equals + 1, " \t") : NULL};
    }
    options->pins = pins;
    options->pin_count = items.count;
    return true;
}

static bool read_groups(const option_reader *r, graft_partition_options *options) {
    text_list items, names;
    graft_group *groups;
    if (!split(r->text_of(r->user, "group"), ',', r->storage, &items) ||
        !GRAFT_ALLOC(r->storage, groups, items.count))
        return false;
    for (uint32_t i = 0; i < items.count; i++) {
        if (!split(items.items[i], '+', r->storage, &names))
            return false;
        groups[i] = (graft_group){names.items, names.count};
    }
    options->groups = groups;
    options->group_count = items.count;
    return true;
}

graft_status graft_partition_options_parse(const char *(*text_of)(void *user, const char *name), void *user,
                                           graft_arena *storage, graft_partition_options *out_options,
                                           graft_error *err) {
    GRAFT_REQUIRE(text_of);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_options);
    const option_reader r = {text_of, user, storage, err};
    graft_backend *backend;
    GRAFT_NEED(GRAFT_ALLOC(storage, backend, 1));
    *backend = (graft_backend){sizeof *backend, text_of(user, "name"), text_of(user, "ops"),
                               text_of(user, "except")};
    graft_partition_options options = {sizeof options, backend, 1};
    bool connected;
    GRAFT_TRY(read_choice(&r, "strategy", "fewest", "connected", &connected));
    options.strategy = connected ? GRAFT_CONNECTED : GRAFT_FEWEST;
    GRAFT_TRY(read_choice(&r, "stateful", "false", "true", &backend->stateful));
    GRAFT_TRY(read_choice(&r, "split-quantized", "false", "true", &options.split_quantized));
    GRAFT_TRY(read_count(&r, "min-size", 0, &options.min_size));
    GRAFT_TRY(read_count(&r, "max-size", 1, &options.max_size));
    GRAFT_TRY(read_count(&r, "max-segments", 1, &options.max_segments));
    GRAFT_TRY(read_amount(&r, "max-weights", 1, true, &options.max_weight_bytes));
    GRAFT_NEED(read_pins(&r, &options) && read_groups(&r, &options));
    *out_options = options;
    return GRAFT_OK;
}
