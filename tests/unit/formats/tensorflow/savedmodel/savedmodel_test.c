#include "graphs.h"

#include "base/output.h"

#define FLOAT(name) "attr { key: '" name "' value { type: DT_FLOAT } }"
#define UNARY(name, op, input) "node { name: '" name "' op: '" op "' input: '" input "' " FLOAT("T") " }"
#define NODES                                                                                                \
    "node { name: 'x' op: 'Placeholder' " FLOAT("dtype") " }" UNARY("a", "Neg", "x") UNARY("b", "Exp", "a")  \
        UNARY("c", "Sin", "b") UNARY("spare", "Cos", "c")
#define GRAPH "graph_def { " NODES " }"
#define SIGNATURE(output)                                                                                    \
    "signature_def { key: 'run' value { inputs { key: 'in' value { name: 'x:0' } } outputs { key: 'out' "    \
    "value { " output " } } } }"
#define COLLECTION(key, list) "collection_def { key: '" key "' value { " list " } }"
#define MODEL "meta_graphs { meta_info_def { tags: 'serve' } " GRAPH SIGNATURE("name: 'c:0'") " }"

static graft_arena arena;

static graft_graph *load(graft_string bytes) {
    graft_graph *graph;
    assert_ok(graft_load_buffer(bytes, NULL, &graph, &test_error));
    return graph;
}

static struct detection {
    const char *name, *text, *format;
} detections[] = {
    {"nodes", NODES, "graphdef"},
    {"a control byte in a comment", "# \033[0m\n" NODES, "graphdef"},
    {"a library first", "library { function { signature { name: 'f' } } gradient { function_name: 'f' } }",
     "graphdef"},
    {"a name that reads as a comment",
     "node { name: 'aaaaaaaaaaaaaaaaaaaaaaaaaaa' op: 'NoOp' } node { name: 'b' op: 'NoOp' device: '\\nnode "
     "{' }",
     "graphdef"},
    {"a length that hides the tags", "node { name: '#aaaaaaaa' op: 'NoOp' device: 'abcdef\\nnode {}' }",
     "graphdef"},
    {"no meta info", GRAPH, "metagraph"},
    {"empty meta info", "meta_info_def {}" GRAPH, "metagraph"},
    {"a version and ops",
     "meta_info_def { meta_graph_version: 'v1' stripped_op_list { op { name: 'Neg' } } }" GRAPH, "metagraph"},
    {"a schema version", "saved_model_schema_version: 1 " MODEL, "savedmodel"},
    {"fields in any order",
     "meta_graphs { object_graph_def {} graph_def { versions {} " NODES
     " } meta_info_def {} } saved_model_schema_version: 1",
     "savedmodel"},
    {"a signature first", SIGNATURE("name: 'c:0'") GRAPH, "metagraph"},
    {"no schema version", MODEL, "savedmodel"},
    {"neither version nor meta info", "meta_graphs { " GRAPH " }", "savedmodel"},
};

static void check_detection(void **state) {
    const struct detection *row = *state;
    graft_graph *graph = load(graft_str(row->text));
    assert_string_equal(graft_graph_format(graph), row->format);
    graph = test_reload(graph, &arena);
    assert_string_equal(graft_graph_format(graph), row->format);
    graft_graph_destroy(graph);
}

static struct naming {
    const char *name, *text, *plan;
} namings[] = {
    {"without a signature, sinks count", GRAPH COLLECTION("train_op", "node_list { value: 'b' }"),
     "{a,b,c,spare}[x > b,spare]"},
    {"a signature says what is needed", GRAPH SIGNATURE("name: 'c:0'"), "{a,b,c}[x > c]"},
    {"a sparse output",
     GRAPH SIGNATURE("coo_sparse { values_tensor_name: 'a:0' dense_shape_tensor_name: 'c:0' }"),
     "{a,b,c}[x > a,c]"},
    {"a composite output",
     GRAPH SIGNATURE("composite_tensor { components { name: 'a:0' } components { name: 'c:0' } }"),
     "{a,b,c}[x > a,c]"},
    {"a variable's initial value",
     GRAPH COLLECTION("variables", "bytes_list { value: '\\n\\003x:02\\003b:0' }"),
     "{a,b,c,spare}[x > b,spare]"},
    {"an asset", GRAPH "asset_file_def { tensor_info { name: 'a:0' } }", "{b,c,spare}[a > spare]"},
    {"an asset in a collection",
     GRAPH COLLECTION("saved_model_assets",
                      "any_list { value { [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { "
                      "name: 'a:0' } } } }"),
     "{b,c,spare}[a > spare]"},
    {"the saver's file name", GRAPH "saver_def { filename_tensor_name: 'a:0' restore_op_name: 'c' }",
     "{b,c,spare}[a > c,spare]"},
    {"a constant object", GRAPH "object_graph_def { nodes { constant { operation: 'a' } } }",
     "{b,c,spare}[a > spare]"},
    {"a name within an unknown message",
     GRAPH COLLECTION("mine", "bytes_list { value: '\\022\\005\\n\\003a:0' }"), "{b,c,spare}[a > spare]"},
    {"a context's pivot, but not its list",
     GRAPH COLLECTION("cond_context", "bytes_list { value: '\\032\\003a:0*\\005\\n\\003b:0' }"),
     "{b,c,spare}[a > spare]"},
    {"a stale name", GRAPH COLLECTION("losses", "node_list { value: 'ghost:0' value: 'a:5' }"),
     "{a,b,c,spare}[x > spare]"},
};

static void check_naming(void **state) {
    const struct naming *row = *state;
    graft_graph *graph = load(graft_str(row->text));
    graft_backend backend = {sizeof backend, "all", .except = "Erf"};
    graft_partition_options options = {sizeof options, &backend, 1};
    graft_plan *plan;
    assert_ok(graft_plan_create(graph, &options, &plan, &test_error));
    assert_text(test_describe_plan(graph, plan, true, &arena), row->plan);
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
}

static bool collect(void *buffer, graft_fault_kind kind, const graft_error *fault) {
    return graft_buffer_append(buffer, graft_string_format(&arena, "%d %s\n", kind, fault->message));
}

static void every_fault_is_listed(void **state) {
    (void)state;
    graft_load_options options = {sizeof options, .allow_incomplete = true};
    graft_graph *graph;
    assert_ok(graft_load_buffer(GRAFT_S("graph_def { node { name: 'a' op: 'Neg' input: 'ghost' }" UNARY(
                                    "b", "Neg", "a:") "}" SIGNATURE("name: 'b:0'")),
                                &options, &graph, &test_error));
    graft_buffer found = {&arena};
    assert_ok(graft_model_find_faults(graph, (graft_fault_sink){collect, &found}, &test_error));
    assert_text(graft_buffer_string(&found),
                "2 node \"a\" (Neg): input 0 is missing: no node is named \"ghost\"\n"
                "3 node \"a\" (Neg): the required attribute \"T\" is missing\n"
                "1 node \"b\" (Neg): input 0 is missing: no node is named \"a:\"\n"
                "4 signature \"run\" names \"x:0\", which is missing from the graph\n");
    assert_fails(graft_graph_verify(graph, &test_error), GRAFT_ERR_INVALID, "ghost");
    graft_graph_destroy(graph);
}

static void a_new_model_saves_and_loads(void **state) {
    (void)state;
    static const char *const formats[] = {"metagraph", "savedmodel"};
    for (size_t i = 0; i < GRAFT_COUNT(formats); i++) {
        graft_graph *graph = test_reload(test_parse_model(formats[i], "a = NoOp(); b = NoOp(^a)"), &arena);
        assert_string_equal(graft_graph_format(graph), formats[i]);
        assert_int_equal(graft_graph_count(graph).control_edges, 1);
        graft_graph_destroy(graph);
    }
}

static void an_unwrapped_model_is_a_graphdef(void **state) {
    (void)state;
    graft_graph *graph = load(GRAFT_S(MODEL)), *bare = load(GRAFT_S(NODES));
    graft_string whole = test_save(graph, &arena);
    graft_transaction trial = graft_graph_begin(graph);
    assert_ok(graft_model_unwrap(graph));
    graft_graph_end(graph, trial, GRAFT_ERR_CANCELLED);
    assert_true(graft_string_equal(test_save(graph, &arena), whole));
    assert_int_equal(graft_model_outline_of(graph).entry_count, 1);
    assert_ok(graft_model_unwrap(graph));
    assert_true(graft_string_equal(test_save(graph, &arena), test_save(bare, &arena)));
    graft_graph_destroy(graph);
    graft_graph_destroy(bare);
}

static void a_graph_given_twice_is_merged(void **state) {
    (void)state;
    graft_buffer both = {&arena};
    graft_graph *first = load(GRAFT_S(GRAPH)),
                *second = load(GRAFT_S("graph_def { node { name: 'z' op: 'NoOp' } }"));
    assert_true(graft_buffer_append(&both, test_save(first, &arena)) &&
                graft_buffer_append(&both, test_save(second, &arena)));
    graft_graph *merged = load(graft_buffer_string(&both));
    assert_int_equal(graft_graph_count(merged).nodes, 6);
    graft_graph_destroy(first);
    graft_graph_destroy(second);
    graft_graph_destroy(merged);
}

static void damage_and_lack_of_memory_are_errors(void **state) {
    (void)state;
    graft_graph *graph = load(GRAFT_S(MODEL));
    graft_string whole = test_save(graph, &arena);
    graft_graph_destroy(graph);
    for (size_t size = 1; size < whole.size; size++) {
        graft_string cut = {graft_arena_copy(&arena, whole.data, size, 1), size};
        assert_int_equal(graft_load_buffer(cut, NULL, &graph, &test_error), GRAFT_ERR_INVALID);
    }
    test_allocator counter;
    test_allocator_init(&counter);
    graft_load_options options = {sizeof options, &counter.allocator};
    graft_status status = GRAFT_ERR_NO_MEMORY;
    for (long allowed = 0; status == GRAFT_ERR_NO_MEMORY; allowed++) {
        counter.successes_left = allowed;
        status = graft_load_buffer(GRAFT_S(MODEL), &options, &graph, &test_error);
        graft_graph_destroy(graph);
        assert_int_equal(counter.live_blocks, 0);
    }
    assert_ok(status);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fault_is_listed),
        cmocka_unit_test(a_new_model_saves_and_loads),
        cmocka_unit_test(an_unwrapped_model_is_a_graphdef),
        cmocka_unit_test(a_graph_given_twice_is_merged),
        cmocka_unit_test(damage_and_lack_of_memory_are_errors),
    };
    graft_arena_init(&arena, NULL);
    int failed = run_table(detections, check_detection) + run_table(namings, check_naming) +
                 cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failed;
}
