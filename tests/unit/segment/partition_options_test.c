/* The table of partition options, and reading their text. */
#include "graphs.h"

#include <stdio.h>

typedef struct setting {
    const char *name, *text;
} setting;

static const char *text_of(void *settings, const char *name) {
    for (const setting *given = settings; given->name; given++)
        if (!strcmp(given->name, name))
            return given->text;
    return NULL;
}

static void each_option_reaches_its_field(void **state) {
    setting given[] = {{"ops", "A"},
                       {"except", "B"},
                       {"name", "npu"},
                       {"stateful", "true"},
                       {"strategy", "connected"},
                       {"pin", "a, b = npu"},
                       {"group", "c+d+e"},
                       {"split-quantized", "true"},
                       {"min-size", "2"},
                       {"max-size", "3"},
                       {"max-weights", "4K"},
                       {"max-segments", "5"},
                       {0}};
    graft_arena storage;
    graft_partition_options options;
    (void)state;
    graft_arena_init(&storage, NULL);
    assert_ok(graft_partition_options_parse(text_of, given, &storage, &options, &test_error));
    assert_int_equal(options.backend_count, 1);
    assert_string_equal(options.backends->ops, "A");
    assert_string_equal(options.backends->except, "B");
    assert_string_equal(options.backends->name, "npu");
    assert_true(options.backends->stateful && options.split_quantized);
    assert_int_equal(options.strategy, GRAFT_CONNECTED);
    assert_int_equal(options.pin_count, 2);
    assert_string_equal(options.pins[1].backend, "npu");
    assert_int_equal(options.group_count, 1);
    assert_int_equal(options.groups[0].count, 3);
    assert_int_equal(options.min_size, 2);
    assert_int_equal(options.max_size, 3);
    assert_int_equal(options.max_weight_bytes, 4096);
    assert_int_equal(options.max_segments, 5);
    graft_arena_release(&storage);
}

static void a_bad_value_names_its_option(void **state) {
    static const char *const cases[][3] = {
        {"min-size", "-1", "min-size: expected a whole number, found \"-1\""},
        {"max-size", "0", "max-size: expected a whole number above 0, found \"0\""},
        {"max-weights", "1Gb",
         "max-weights: expected a number of bytes above 0, such as 4096, 16e9, 1.5G, 4GiB or 16GB, found "
         "\"1Gb\""},
        {"strategy", "fewst",
         "strategy: expected fewest or connected, found \"fewst\"; did you mean \"fewest\"?"},
        {"stateful", "ture", "stateful: expected true or false, found \"ture\"; did you mean \"true\"?"},
    };
    graft_arena storage;
    graft_partition_options options;
    (void)state;
    graft_arena_init(&storage, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        setting given[] = {{cases[i][0], cases[i][1]}, {0}};
        assert_int_equal(graft_partition_options_parse(text_of, given, &storage, &options, &test_error),
                         GRAFT_ERR_ARGUMENT);
        assert_string_equal(test_error.message, cases[i][2]);
    }
    graft_arena_release(&storage);
}

static void bytes_are_read_as_people_write_them(void **state) {
    static const struct {
        const char *text;
        uint64_t bytes; /* 0 if it is refused. */
    } cases[] = {{"4096", 4096},
                 {"16e9", 16000000000},
                 {"1.5G", 3 << 29},
                 {"16GB", 16000000000},
                 {"4GiB", 4ULL << 30},
                 {"64m", 64 << 20},
                 {"0.1 kB", 100},
                 {"2GB/s", 2000000000},
                 {"7B", 7},
                 {"1T", 1ULL << 40},
                 {"1.5"},
                 {"0K"},
                 {"-1K"},
                 {"G"},
                 {""},
                 {"nan"},
                 {"1e30"},
                 {"1e"},
                 {"0x10"},
                 {"1,5G"},
                 {"8Gb"},
                 {"4iB"},
                 {"1GG"}};
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        uint64_t bytes = 0;
        assert_int_equal(graft_parse_bytes("link", cases[i].text, &bytes, NULL),
                         cases[i].bytes ? GRAFT_OK : GRAFT_ERR_ARGUMENT);
        assert_int_equal(bytes, cases[i].bytes);
    }
}

static void the_pass_takes_every_option(void **state) {
    const graft_option *option;
    size_t count = 0;
    (void)state;
    for (; (option = graft_partition_option(count)); count++) {
        char pipeline[64];
        snprintf(pipeline, sizeof pipeline, "partition(%s=1)", option->name);
        assert_int_equal(graft_pipeline_check(pipeline, NULL, NULL), GRAFT_OK);
    }
    assert_true(count > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_option_reaches_its_field),
        cmocka_unit_test(a_bad_value_names_its_option),
        cmocka_unit_test(bytes_are_read_as_people_write_them),
        cmocka_unit_test(the_pass_takes_every_option),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
