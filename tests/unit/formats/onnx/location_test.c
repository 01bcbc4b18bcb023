/* A model's data locations stay in its folder, however they are spelled. */
#include "folders.h"
#include "graphs.h"

#include "os/read.h"

#include <stdio.h>

static graft_arena arena;

/* `location` is in the text format's syntax, where a backslash is doubled. */
static graft_status load(const char *location, graft_graph **graph) {
    test_write_file(
        "model/m.pbtxt",
        graft_string_format(&arena,
                            "ir_version: 8 opset_import { version: 17 } graph { name: 'g' "
                            "initializer { name: 'w' data_type: 3 dims: 4 data_location: EXTERNAL "
                            "external_data { key: 'location' value: '%s' } } output { name: 'w' } }",
                            location)
            .data);
    return graft_load_file("model/m.pbtxt", NULL, graph, &test_error);
}

static void make_folders(void) {
    test_make_folder("model");
    test_make_folder("model/sub");
    test_make_folder("out");
    test_write_file("model/sub/w", "mine");
    test_write_file("w", "else");
}

static void assert_refused(const char *location) {
    graft_graph *graph;
    assert_fails(load(location, &graph), GRAFT_ERR_INVALID, "leaves the model's folder");
}

static void assert_brought(const char *location, const char *target, const char *data) {
    graft_graph *graph;
    graft_string bytes;
    assert_ok(load(location, &graph));
    assert_ok(graft_save_file(graph, target, &test_error));
    graft_graph_destroy(graph);
    assert_ok(graft_file_read(data, 100, &arena, &bytes, &test_error));
    assert_text(bytes, "mine");
    assert_ok(graft_load_file(target, NULL, &graph, &test_error));
    graft_graph_destroy(graph);
}

static void what_leaves_on_any_system_is_refused(void **state) {
    (void)state;
    static const char *const locations[] = {
        "../w",    "..\\\\w", "sub\\\\..\\\\..\\\\w", "sub/..\\\\../w",     "/w", "\\\\w",
        "C:\\\\w", "c:/w",    "\\\\\\\\?\\\\C:\\\\w", "a\\\\b\\\\c/../../w"};
    make_folders();
    for (size_t i = 0; i < GRAFT_COUNT(locations); i++)
        assert_refused(locations[i]);
    assert_brought("./sub//w", "out/m.onnx", "out/sub/w");
}

static void names_mean_what_the_system_takes_them_for(void **state) {
    (void)state;
    make_folders();
#ifdef _WIN32
    static const char *const locations[] = {"C:w", "sub/w:stream", ".. /w", ".../w", "sub/w."};
    graft_graph *graph;
    for (size_t i = 0; i < GRAFT_COUNT(locations); i++)
        assert_refused(locations[i]);
    assert_fails(load("NUL", &graph), GRAFT_ERR_INVALID, "not a regular file");
    assert_brought("sub\\\\w", "out\\m.onnx", "out/sub/w");
    /* The model must not take the place of its own data. */
    test_write_file("model/w.onnx", "mine");
    assert_brought("w.onnx", "out/W.ONNX", "out/W.ONNX.data");
#else
    test_write_file("model/x:0", "mine");
    test_write_file("model/a\\b", "mine");
    assert_brought("x:0", "out/m.onnx", "out/x:0");
    assert_brought("a\\\\b", "out/n.onnx", "out/a\\b");
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        in_folder(what_leaves_on_any_system_is_refused),
        in_folder(names_mean_what_the_system_takes_them_for),
    };
    graft_arena_init(&arena, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failed;
}
