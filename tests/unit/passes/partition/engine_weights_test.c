/* Engines that take their weights and keep no function, as ONNX's EPContext does. */
#include "folders.h"
#include "graphs.h"

#define LARGE "Initializer {value = float32(300)[1]}"
#define SMALL "Initializer {value = float32()[2]}"
#define TWO_SEGMENTS "inputs(x: float32); w = " LARGE "; a = Mul(x, w); e = Erf(a); b = Neg(e); outputs(b)"

static graft_arena storage;

/* The blob tells what the function was: its number of arguments, and its ops. */
static graft_status compile(void *user, const graft_graph *graph, graft_node_id call,
                            graft_region_id function, graft_arena *scratch, const graft_attr **attrs,
                            size_t *count, graft_error *err) {
    static graft_string blob;
    static graft_attr attr;
    (void)user, (void)call, (void)scratch, (void)err;
    blob = graft_string_format(&storage, "%zu",
                               graft_node_output_count(graph, graft_region_arguments(graph, function)));
    for (graft_node_id node = graft_first_node(graph, function); node.raw;
         node = graft_next_node(graph, node))
        blob = graft_string_format(&storage, "%s %.*s", blob.data, GRAFT_FMT(graft_node_op(graph, node)));
    attr = graft_attr_of("ep_cache_context", GRAFT_ATTR_STRING, &blob);
    *attrs = &attr;
    *count = 1;
    return GRAFT_OK;
}

typedef struct job {
    graft_graph *graph;
    graft_engine engine;
    graft_backend backend;
    graft_partition_options options;
} job;

static void set_up(job *j, graft_graph *graph, const char *preset) {
    j->graph = graph;
    assert_ok(graft_engine_preset(graph, preset, &storage, &j->engine, &test_error));
    j->engine.make_attrs = compile;
    j->backend = (graft_backend){sizeof j->backend, "npu", .except = "Erf", .engine = &j->engine};
    j->options = (graft_partition_options){sizeof j->options, &j->backend, 1, .name_prefix = "e"};
}

static graft_graph *load(const char *text) {
    return test_reload(test_parse_model("onnx", text), &storage);
}

static graft_attr attr_of(const graft_graph *graph, const char *node, const char *name) {
    graft_attr attr;
    assert_ok(graft_node_attr(graph, test_node(graph, node), graft_str(name), &storage, &attr, &test_error));
    return attr;
}

static graft_string blob_of(const graft_graph *graph, const char *node) {
    return attr_of(graph, node, "ep_cache_context").as.strings[0];
}

static size_t count_initializers(const graft_graph *graph) {
    size_t count = 0;
    for (graft_node_id node = graft_first_node(graph, graft_main_region()); node.raw;
         node = graft_next_node(graph, node))
        count += graft_string_is(graft_node_op(graph, node), "Initializer");
    return count;
}

static const struct weight_case {
    const char *name, *text, *blob;
    size_t left;
    uint64_t toggled; /* Flags that differ from the preset's. */
} weight_cases[] = {
    {"its own weight", TWO_SEGMENTS, "1 Initializer Mul", 0},
    {"one that the host reads stays",
     "inputs(x: float32); w = " LARGE "; i = Identity(w); a = Mul(x, i); e = Erf(i); outputs(a, e)", "2 Mul",
     1},
    {"one that two engines read stays",
     "inputs(x: float32); w = " LARGE "; a = Mul(x, w); e = Erf(a); b = Add(e, w); outputs(b)", "2 Mul", 1},
    {"unless they take shared ones",
     "inputs(x: float32); w = " LARGE "; a = Mul(x, w); e = Erf(a); b = Add(e, w); outputs(b)",
     "1 Initializer Mul", 0, GRAFT_ENGINE_TAKES_SHARED_WEIGHTS},
    {"a small one is copied",
     "inputs(x: float32); w = " SMALL "; a = Mul(x, w); e = Erf(a); b = Add(e, w); outputs(b)",
     "1 Initializer Mul", 0},
    {"one that is an output stays", "inputs(x: float32); w = " LARGE "; a = Mul(x, w); outputs(a, w)",
     "2 Mul", 1},
    {"a function that it calls goes too",
     "inputs(x: float32); c = my.f(x); a = Abs(c); outputs(a)"
     "function my.f { inputs(v); n = Neg(v); outputs(n) }",
     "1 my.f Abs", 0, GRAFT_ENGINE_OUTSIDE_FUNCTIONS},
};

static void check_weights(void **state) {
    const struct weight_case *row = *state;
    job j;
    set_up(&j, load(row->text), "EPContext");
    j.engine.flags ^= row->toggled;
    assert_ok(graft_partition(j.graph, &j.options, &test_error));
    assert_ok(graft_graph_verify(j.graph, &test_error));
    j.graph = test_reload(j.graph, &storage);
    assert_text(blob_of(j.graph, "e0"), row->blob);
    assert_text(attr_of(j.graph, "e0", "source").as.strings[0], "npu");
    assert_text(attr_of(j.graph, "e0", "partition_name").as.strings[0], "e0");
    assert_int_equal(count_initializers(j.graph), row->left);
    assert_int_equal(graft_region_next(j.graph, graft_main_region()).raw, 0);
    graft_graph_destroy(j.graph);
}

static void a_segment_is_not_dropped_without_a_blob(void **state) {
    graft_string nothing = {0};
    graft_attr empty = graft_attr_of("ep_cache_context", GRAFT_ATTR_STRING, &nothing);
    job j;
    (void)state;
    set_up(&j, load(TWO_SEGMENTS), "EPContext");
    j.backend.engine = NULL;
    assert_ok(graft_partition(j.graph, &j.options, &test_error));
    graft_string before = test_snapshot(j.graph, &storage);
    graft_node_id call = test_node(j.graph, "e0");
    assert_fails(graft_call_to_engine(j.graph, call, &j.engine, &empty, 1, &test_error), GRAFT_ERR_ARGUMENT,
                 "needs the compiled segment in \"ep_cache_context\"");
    assert_text(test_snapshot(j.graph, &storage), before.data);
    assert_ok(graft_call_to_engine(j.graph, call, &j.engine, NULL, 0, &test_error));
    assert_text(attr_of(j.graph, "e0", "source").as.strings[0], "npu");
    graft_graph_destroy(j.graph);
}

static int64_t rows_of(const graft_graph *graph, const char *node) {
    graft_shape shape;
    assert_ok(
        graft_port_shape(graph, graft_output_of(test_node(graph, node), 0), &storage, &shape, &test_error));
    assert_int_equal(shape.rank, 2);
    return shape.dims[0];
}

/* The shapes that the first conversion inferred serve the second, but not one after another edit. */
static void later_engines_state_current_shapes(void **state) {
    job j;
    (void)state;
    set_up(&j,
           load("inputs(x: float32, y: float32); a = Neg(x); b = Erf(a); c = Neg(b); d = Erf(c);"
                "e = Neg(d); f = Erf(e); outputs(f)"),
           "EPContext");
    j.backend.engine = NULL;
    graft_port y = test_port(j.graph, "y");
    assert_ok(graft_port_set_shape(j.graph, test_port(j.graph, "x"), GRAFT_S("2x3"), &test_error));
    assert_ok(graft_port_set_shape(j.graph, y, GRAFT_S("5x3"), &test_error));
    assert_ok(graft_partition(j.graph, &j.options, &test_error));
    assert_ok(graft_call_to_engine(j.graph, test_node(j.graph, "e0"), &j.engine, NULL, 0, &test_error));
    assert_ok(graft_call_to_engine(j.graph, test_node(j.graph, "e1"), &j.engine, NULL, 0, &test_error));
    assert_ok(graft_node_set_input(j.graph, test_node(j.graph, "e2"), 0, y, &test_error));
    assert_ok(graft_call_to_engine(j.graph, test_node(j.graph, "e2"), &j.engine, NULL, 0, &test_error));
    assert_int_equal(rows_of(j.graph, "e1"), 2);
    assert_int_equal(rows_of(j.graph, "e2"), 5);
    graft_graph_destroy(j.graph);
}

static graft_status any_range(void *user, const graft_tap *tap, graft_range *range, graft_error *err) {
    (void)user, (void)tap, (void)err;
    *range = (graft_range){0, 1};
    return GRAFT_OK;
}

static void ranges_follow_the_inputs_that_stay(void **state) {
    job j;
    (void)state;
    set_up(&j, load("inputs(x: float32); w = " LARGE "; e = Erf(x); a = Mul(e, w); outputs(a)"), "EPContext");
    assert_ok(graft_calibrate(j.graph, &j.options, NULL, &test_error));
    assert_int_equal(graft_node_input(j.graph, test_node(j.graph, "e0"), 0).node.raw,
                     test_port(j.graph, "w").node.raw);
    graft_calibration_options options = {sizeof options, any_range, .engine = &j.engine};
    assert_ok(graft_finish_calibration(j.graph, &options, &test_error));
    assert_text(blob_of(j.graph, "e0"), "1 Initializer Mul");
    assert_int_equal(attr_of(j.graph, "e0", "__graft_range_inputs").as.ints[0], 0);
    graft_graph_destroy(j.graph);
}

static graft_graph *load_with(void *j, const graft_allocator *allocator) {
    graft_graph *graph = test_parse_model("onnx", TWO_SEGMENTS);
    graft_string bytes = test_save(graph, &storage);
    graft_graph_destroy(graph);
    graft_load_options options = {sizeof options, allocator};
    assert_ok(graft_load_buffer(bytes, &options, &graph, &test_error));
    set_up(j, graph, "EPContext");
    return graph;
}

static graft_status partition(void *j, graft_graph *graph) {
    return graft_partition(graph, &((job *)j)->options, &test_error);
}

static void running_out_of_memory_changes_nothing(void **state) {
    job j;
    (void)state;
    test_fail_allocations(&(test_job){load_with, partition, .user = &j});
}

/* ---- Blobs in files ---- */

static graft_graph *compiled_for_files(const char *backend) {
    job j;
    set_up(&j, load(TWO_SEGMENTS), "EPContext-files");
    j.backend.name = backend;
    assert_ok(graft_partition(j.graph, &j.options, &test_error));
    return j.graph;
}

static void assert_saved_blob(const char *model, const char *node, const char *file) {
    graft_graph *graph;
    assert_ok(graft_load_file(model, NULL, &graph, &test_error));
    assert_text(blob_of(graph, node), file);
    assert_int_equal(attr_of(graph, node, "embed_mode").as.ints[0], 0);
    graft_graph_destroy(graph);
}

static void blobs_go_beside_the_model_under_free_names(void **state) {
    (void)state;
    graft_graph *graph = compiled_for_files("../n p/u");
    test_make_folder("out");
    test_write_file("out/m_npu.bin", "another model's");
    assert_ok(graft_save_file(graph, "out/m.onnx", &test_error));
    assert_saved_blob("out/m.onnx", "e0", "m_npu_1.bin");
    assert_saved_blob("out/m.onnx", "e1", "m_npu_2.bin");
    graft_string saved = test_folder_state(".", true, &storage);
    assert_ok(graft_save_file(graph, "out/m.onnx", &test_error));
    assert_true(graft_string_equal(test_folder_state(".", true, &storage), saved));

    /* Bytes in memory have no folder. */
    graph = test_reload(graph, &storage);
    assert_text(blob_of(graph, "e0"), "1 Initializer Mul");
    assert_int_equal(attr_of(graph, "e0", "embed_mode").as.ints[0], 1);
    graft_graph_destroy(graph);
}

static void a_file_that_the_compiler_wrote_is_left_to_it(void **state) {
    static const int64_t not_embedded = 0;
    graft_attr mode = graft_attr_of("embed_mode", GRAFT_ATTR_INT, &not_embedded);
    job j;
    (void)state;
    graft_graph *graph =
        test_parse_model("onnx", "inputs(x: float32); w = Initializer {value = float32(1) at(\"w\", 0, 4)};"
                                 "e = Erf(w); a = Mul(x, e); outputs(a)");
    test_write_file("w", "1234");
    assert_ok(graft_save_file(graph, "in.onnx", &test_error));
    graft_graph_destroy(graph);
    assert_ok(graft_load_file("in.onnx", NULL, &graph, &test_error));
    set_up(&j, graph, "EPContext-files");
    assert_ok(graft_partition(graph, &j.options, &test_error));
    assert_ok(graft_node_set_attr(graph, test_node(graph, "e0"), &mode, &test_error));
    test_make_folder("out");
    test_write_file("out/2 Mul", "code");
    assert_ok(graft_save_file(graph, "out/m.onnx", &test_error));
    assert_saved_blob("out/m.onnx", "e0", "2 Mul");
    graft_graph_destroy(graph);
}

static void a_failed_save_leaves_no_blob(void **state) {
    (void)state;
    graft_graph *graph = compiled_for_files("npu");
    graft_string before = test_folder_state(".", true, &storage);
    test_limit_file_size(100); /* The blobs fit, and the model does not. */
    graft_status status = graft_save_file(graph, "m.onnx", &test_error);
    test_limit_file_size(SIZE_MAX);
    assert_int_equal(status, GRAFT_ERR_IO);
    assert_true(graft_string_equal(test_folder_state(".", true, &storage), before));
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_engines_state_current_shapes),
        cmocka_unit_test(a_segment_is_not_dropped_without_a_blob),
        cmocka_unit_test(ranges_follow_the_inputs_that_stay),
        cmocka_unit_test(running_out_of_memory_changes_nothing),
        in_folder(blobs_go_beside_the_model_under_free_names),
        in_folder(a_file_that_the_compiler_wrote_is_left_to_it),
        in_folder(a_failed_save_leaves_no_blob),
    };
    graft_arena_init(&storage, NULL);
    int failures = run_table(weight_cases, check_weights) + cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&storage);
    return failures;
}
