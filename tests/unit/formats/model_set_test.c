/* Replacing one set of models by another. */
#include "folders.h"
#include "graphs.h"

#include "graft/model_set.h"
#include "os/read.h"

#define MODEL(file, length)                                                                                  \
    "ir_version: 8 opset_import { version: 17 } graph { output { name: 'w' } initializer { name: 'w' "       \
    "data_type: 3 dims: " length " data_location: EXTERNAL external_data { key: 'location' value: '" file    \
    "' } } }"

static graft_arena arena;

static graft_status write_index(void *name, const char *prefix, graft_sink sink, graft_error *err) {
    graft_status status = graft_write_bytes(sink, graft_str(prefix), err);
    return status == GRAFT_OK ? graft_write_bytes(sink, graft_str(name), err) : status;
}

/* Puts `count` copies of a model in the place of "a" and "b". */
static graft_status save_set(const char *source, size_t count, const graft_allocator *allocator) {
    graft_load_options options = {sizeof options, allocator};
    graft_model_set *set = NULL;
    graft_graph *graph;
    const char *name = NULL;
    graft_status status = graft_load_file(source, &options, &graph, &test_error);
    if (status == GRAFT_OK)
        status = graft_model_set_create("out", allocator, &set, &test_error);
    for (size_t i = 0; status == GRAFT_OK && i < 2; i++)
        status = graft_model_set_retire(set, i ? "b.onnx" : "a.onnx", &test_error);
    for (size_t i = 0; status == GRAFT_OK && i < count; i++)
        status = graft_model_set_add(set, graph, i ? "b" : "a", &name, &test_error);
    if (status == GRAFT_OK)
        status = graft_model_set_commit(set, "index", write_index, (void *)name, &test_error);
    graft_model_set_destroy(set);
    graft_graph_destroy(graph);
    return status;
}

static void save_failing_each_allocation(const char *source, size_t count) {
    graft_string before = test_folder_state(".", true, &arena);
    for (long attempt = 0;; attempt++) {
        test_allocator counter;
        test_allocator_init(&counter);
        counter.successes_left = attempt / 2;
        counter.fails_once = attempt % 2;
        graft_status status = save_set(source, count, &counter.allocator);
        assert_int_equal(counter.live_blocks, 0);
        if (status == GRAFT_OK && counter.successes_left >= 0)
            return;
        assert_fails(status, GRAFT_ERR_NO_MEMORY, "memory");
        assert_true(graft_string_equal(test_folder_state(".", true, &arena), before));
    }
}

static void assert_holds(const char *path, const char *text) {
    graft_string bytes;
    assert_ok(graft_file_read(path, SIZE_MAX, &arena, &bytes, &test_error));
    assert_text(bytes, text);
}

static void a_set_replaces_another_or_changes_nothing(void **state) {
    (void)state;
    test_make_folder("sub");
    test_write_file("sub/weights", "abcd");
    test_write_file("whole.pbtxt", MODEL("sub/weights", "4"));
    test_write_file("part.pbtxt", MODEL("sub/weights", "2"));
    save_failing_each_allocation("whole.pbtxt", 2);
    assert_holds("out/index", "b.onnx");
    assert_holds("out/sub/weights", "abcd");
    save_failing_each_allocation("part.pbtxt", 1);
    assert_holds("out/index", "a.onnx");
    assert_holds("out/a.onnx.data", "ab");
    assert_false(graft_exists("out/b.onnx") || graft_exists("out/sub/weights"));
    save_failing_each_allocation("whole.pbtxt", 2);
    assert_holds("out/sub/weights", "abcd");
    assert_false(graft_exists("out/a.onnx.data"));
}

static void misuse_is_refused(void **state) {
    (void)state;
    graft_model_set *set;
    const char *name;
    assert_fails(graft_model_set_create(NULL, NULL, &set, &test_error), GRAFT_ERR_ARGUMENT, "folder");
    assert_ok(graft_model_set_create("out", NULL, &set, &test_error));
    assert_fails(graft_model_set_add(set, NULL, "a", &name, &test_error), GRAFT_ERR_ARGUMENT, "graph");
    assert_fails(graft_model_set_retire(set, "../a.onnx", &test_error), GRAFT_ERR_ARGUMENT, "not the name");
    assert_fails(graft_model_set_commit(set, "index", NULL, NULL, &test_error), GRAFT_ERR_ARGUMENT,
                 "write_index");
    assert_false(graft_exists("out"));
    assert_ok(graft_model_set_commit(set, "index", write_index, "none", &test_error));
    assert_fails(graft_model_set_retire(set, "a.onnx", &test_error), GRAFT_ERR_ARGUMENT, "committed");
    graft_model_set_destroy(set);
    graft_model_set_destroy(NULL);
    assert_holds("out/index", "none");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        in_folder(a_set_replaces_another_or_changes_nothing),
        in_folder(misuse_is_refused),
    };
    graft_arena_init(&arena, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failed;
}
