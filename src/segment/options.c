/* Reading the options of partitioning from their text, as the table in options.h directs. */
#include "segment/options.h"

#include "base/arguments.h"
#include "base/memory.h"
#include "base/option_text.h"
#include "base/text.h"
#include "graft/partition.h"

typedef struct parsed_options {
    graft_partition_options options;
    graft_backend backend;
} parsed_options;

/* An option that has been given. */
typedef struct given_option {
    const char *name, *text;
    void *field; /* In `parsed`. Its type is the one that the reader writes. */
    parsed_options *parsed;
    graft_arena *storage;
} given_option;

static graft_status read_text(const given_option *given, graft_error *err) {
    (void)err;
    *(const char **)given->field = given->text;
    return GRAFT_OK;
}

static graft_status read_flag(const given_option *given, graft_error *err) {
    return graft_parse_flag(given->name, given->text, given->field, err);
}

static graft_status read_count(const given_option *given, graft_error *err) {
    return graft_parse_count(given->name, given->text, given->field, err);
}

static graft_status read_limit(const given_option *given, graft_error *err) {
    return graft_parse_limit(given->name, given->text, given->field, err);
}

static graft_status read_bytes(const given_option *given, graft_error *err) {
    return graft_parse_bytes(given->name, given->text, given->field, err);
}

static graft_status read_rate(const given_option *given, graft_error *err) {
    uint64_t bytes = 0;
    GRAFT_TRY(graft_parse_bytes(given->name, given->text, &bytes, err));
    *(double *)given->field = (double)bytes;
    return GRAFT_OK;
}

static graft_status read_strategy(const given_option *given, graft_error *err) {
    static const char *const names[] = {[GRAFT_FEWEST] = "fewest", [GRAFT_CONNECTED] = "connected", NULL};
    size_t index = 0;
    GRAFT_TRY(graft_parse_choice(given->name, given->text, names, &index, err));
    *(graft_strategy *)given->field = (graft_strategy)index;
    return GRAFT_OK;
}

static graft_status read_balance(const given_option *given, graft_error *err) {
    static const char *const names[] = {
        [GRAFT_BALANCE_TIME] = "time", [GRAFT_BALANCE_WEIGHTS] = "weights", NULL};
    size_t index = 0;
    GRAFT_TRY(graft_parse_choice(given->name, given->text, names, &index, err));
    *(graft_balance *)given->field = (graft_balance)index;
    return given->parsed->options.stages
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_ARGUMENT, "balance: it needs a number of stages");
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

static graft_status read_pins(const given_option *given, graft_error *err) {
    text_list items;
    graft_pin *pins;
    GRAFT_NEED(split(given->text, ',', given->storage, &items) &&
               GRAFT_ALLOC(given->storage, pins, items.count));
    for (uint32_t i = 0; i < items.count; i++) {
        const char *text = items.items[i], *equals = strrchr(text, '=');
        graft_string nodes =
            graft_string_trim((graft_string){text, equals ? (size_t)(equals - text) : strlen(text)});
        GRAFT_NEED(graft_string_keep(given->storage, &nodes));
        pins[i] = (graft_pin){nodes.data, equals ? equals + 1 + strspn(equals + 1, " \t") : NULL};
    }
    *(const graft_pin **)given->field = pins;
    given->parsed->options.pin_count = items.count;
    return GRAFT_OK;
}

static graft_status read_groups(const given_option *given, graft_error *err) {
    text_list items, names;
    graft_group *groups;
    GRAFT_NEED(split(given->text, ',', given->storage, &items) &&
               GRAFT_ALLOC(given->storage, groups, items.count));
    for (uint32_t i = 0; i < items.count; i++) {
        GRAFT_NEED(split(items.items[i], '+', given->storage, &names));
        groups[i] = (graft_group){names.items, names.count};
    }
    *(const graft_group **)given->field = groups;
    given->parsed->options.group_count = items.count;
    return GRAFT_OK;
}

#define INTO(reader, field) reader, offsetof(parsed_options, options.field)
#define INTO_BACKEND(reader, field) reader, offsetof(parsed_options, backend.field)
#define LEFT_TO_CALLER NULL, 0
#define ROW(name, value, target, help) {{name, value, help}, target},

static const struct option_row {
    graft_option option;
    graft_status (*read)(const given_option *given, graft_error *err);
    size_t offset; /* Of the field, in parsed_options. */
} rows[] = {GRAFT_PARTITION_OPTION_TABLE(ROW)};

const graft_option *graft_partition_option(size_t index) {
    return index < GRAFT_COUNT(rows) ? &rows[index].option : NULL;
}

graft_status graft_partition_options_parse(const char *(*text_of)(void *user, const char *name), void *user,
                                           graft_arena *storage, graft_partition_options *out_options,
                                           graft_error *err) {
    GRAFT_REQUIRE(text_of);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_options);
    parsed_options *parsed;
    GRAFT_NEED(GRAFT_ALLOC(storage, parsed, 1));
    *parsed = (parsed_options){{sizeof parsed->options, &parsed->backend, 1}, {sizeof parsed->backend}};
    parsed->options.cost_model = graft_cost_model();
    for (const struct option_row *row = rows; row < rows + GRAFT_COUNT(rows); row++) {
        const char *name = row->option.name, *text = row->read ? text_of(user, name) : NULL;
        if (text)
            GRAFT_TRY(
                row->read(&(given_option){name, text, (char *)parsed + row->offset, parsed, storage}, err));
    }
    *out_options = parsed->options;
    return GRAFT_OK;
}
