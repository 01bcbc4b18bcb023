/* Loading and saving GraphDefs. TensorFlow itself judges the results in the interop tests. */
#include "base/output.h"
#include "formats/protobuf/text/text.h"
#include "graphdef.pb-c.h"
#include "graphs.h"

#define FLOAT(name) " attr { key: '" name "' value { type: DT_FLOAT } } "
#define INPUT "node { name: 'x' op: 'Placeholder'" FLOAT("dtype") "} "
#define SIGNATURE                                                                                            \
    "signature { name: 'f' input_arg { name: 'a' type: DT_FLOAT } output_arg { name: 'r' type: DT_FLOAT } "  \
    "} "
#define LIBRARY(body) "library { function { " SIGNATURE body " } }"

static graft_arena storage;

static graft_graph *load(graft_string bytes) {
    graft_graph *graph;
    assert_ok(graft_load_buffer(bytes, NULL, &graph, &test_error));
    return graph;
}

static graft_string wire(const char *text) {
    graft_string bytes;
    assert_ok(graft_text_to_binary(&graft_tf__graph_def__descriptor, graft_str(text), &storage, &bytes,
                                   &test_error));
    return bytes;
}

static bool contains(graft_string bytes, graft_string part) {
    for (; bytes.size >= part.size; bytes = graft_string_from(bytes, 1))
        if (graft_starts_with(bytes, part))
            return true;
    return false;
}

static const struct bad_case {
    const char *name, *text;
    graft_status status;
    const char *message;
} bad_files[] = {
    {"a duplicate name", INPUT INPUT, GRAFT_ERR_INVALID, "node \"x\" (Placeholder): duplicate name"},
    {"a missing producer", INPUT "node { name: 'n' op: 'Neg' input: 'y' }", GRAFT_ERR_INVALID,
     "node \"n\" (Neg): input 0 is missing: no node is named \"y\"; did you mean \"x\"?"},
    {"a port out of range", INPUT "node { name: 'n' op: 'Neg' input: 'x:1' }", GRAFT_ERR_INVALID,
     "reads output 1 of \"x\" (Placeholder), which has 1"},
    {"data after control", INPUT "node { name: 'n' op: 'Neg' input: ['^x', 'x'] }", GRAFT_ERR_INVALID,
     "a data input comes after a control input"},
    {"a cycle", "node { name: 'a' op: 'Neg' input: 'b' } node { name: 'b' op: 'Neg' input: 'a' }",
     GRAFT_ERR_CYCLE, "\"a\" -> \"b\" -> \"a\""},
    {"no name", INPUT "node { op: 'NoOp' }", GRAFT_ERR_INVALID, "node[1]: it has no name"},
    {"a colon in a name", "node { name: 'a:b' op: 'NoOp' }", GRAFT_ERR_INVALID,
     "node \"a:b\" (NoOp): a name cannot"},
    {"a caret before a name", "node { name: '^a' op: 'NoOp' }", GRAFT_ERR_INVALID, "a name cannot"},
    {"no op", "node { name: 'n' }", GRAFT_ERR_INVALID, "it has no op"},
    {"too many outputs", "node { name: 's' op: 'Split' attr { key: 'num_split' value { i: 9000000 } } }",
     GRAFT_ERR_LIMIT, "node \"s\" (Split)"},
    {"a huge port of an unknown op",
     "node { name: 'u' op: 'U' } node { name: 'n' op: 'Neg' input: 'u:9000000' }", GRAFT_ERR_LIMIT,
     "outputs"},
    {"a missing producer in a function",
     LIBRARY("node_def { name: 'n' op: 'Neg' input: 'b' } ret { key: 'r' value: 'n:y:0' }"),
     GRAFT_ERR_INVALID, "function \"f\": node \"n\" (Neg): input 0 is missing"},
    {"a wrong output name",
     LIBRARY("node_def { name: 'n' op: 'Neg' input: 'a' } ret { key: 'r' value: 'n:z:0' }"),
     GRAFT_ERR_INVALID, "\"n:z:0\" is out of range"},
    {"a missing result", LIBRARY(""), GRAFT_ERR_INVALID, "function \"f\": result \"r\" is missing"},
};

static void check_bad_file(void **state) {
    const struct bad_case *row = *state;
    graft_graph *graph;
    assert_fails(graft_load_buffer(graft_str(row->text), NULL, &graph, &test_error), row->status,
                 row->message);
    assert_null(graph);
}

static void partitions_around_a_function_that_has_no_body(void **state) {
    graft_string text = GRAFT_S(INPUT "node { name: 'c' op: 'f' input: 'x' } "
                                      "node { name: 'n' op: 'Neg' input: 'c'" FLOAT("T") "} " LIBRARY(""));
    graft_load_options loading = {sizeof loading, .allow_incomplete = true};
    graft_backend backend = GRAFT_BACKEND_INIT;
    graft_partition_options options = {sizeof options, .backends = &backend, .backend_count = 1};
    graft_graph *graph;
    (void)state;
    assert_ok(graft_load_buffer(text, &loading, &graph, &test_error));
    assert_fails(graft_model_find_faults(graph, (graft_fault_sink){0}, &test_error), GRAFT_ERR_INVALID,
                 "function \"f\": its body is missing");
    assert_ok(graft_partition(graph, &options, &test_error));
    assert_int_equal(graft_graph_count(graph).functions, 2);
    assert_text(graft_node_op(graph, test_node(graph, "c")), "f");
    assert_true(contains(test_save(graph, &storage), graft_string_from(wire(LIBRARY("")), 2)));
    graft_graph_destroy(graph);
}

static void keeps_every_kind_of_attribute(void **state) {
    const char *text = "c = Custom() {b = true, e = [], f = [0.5, -1.0], fn = @g, fns = [@g, @h], i = -3, p "
                       "= $T, r = float32&, s = [\"a\\x00\", \"\"], "
                       "sh = [(2, ?), (*), ()], t = int32(2)[1, 2], ts = [string(1)[\"x\"], float32(0)[]]} "
                       "@\"/cpu:0\" -> ()";
    graft_graph *graph = test_reload(test_parse_model("graphdef", text), &storage);
    (void)state;
    assert_graph_attrs(graph, text);
    graft_graph_destroy(graph);
}

static void reads_typed_tensor_values_and_defaults(void **state) {
    graft_graph *graph = load(graft_str("node { name: 'k' op: 'Const' attr { key: 'dtype' value { type: "
                                        "DT_INT8 } } attr { key: 'value' value { tensor "
                                        "{ dtype: DT_INT8 tensor_shape { dim { size: 3 } } int_val: [-1, 2] "
                                        "} } } } node { name: 'c' op: 'Conv2D' input: ['k', 'k'] }"));
    graft_attr attr;
    graft_shape shape;
    (void)state;
    assert_graph_attrs(graph, "k = Const() {dtype = int8, value = int8(3)[-1, 2]}; c = Conv2D(k, k)");
    assert_ok(graft_node_attr(graph, test_node(graph, "c"), graft_str("data_format"), &storage, &attr,
                              &test_error));
    assert_text(attr.as.strings[0], "NHWC");
    assert_fails(
        graft_node_attr(graph, test_node(graph, "c"), graft_str("strides"), &storage, &attr, &test_error),
        GRAFT_ERR_NOT_FOUND, "strides");
    assert_ok(graft_port_shape(graph, test_port(graph, "k"), &storage, &shape, &test_error));
    assert_int_equal(graft_shape_elements(shape), 3);
    graft_graph_destroy(graph);
}

static void borrows_weights_and_keeps_untouched_bytes(void **state) {
    /* Fields out of order, an explicit ":0", and unknown fields 99 in a node and in the graph. */
    static const char odd[] = "\x0a\x13\x1a\x03k:0\x12\x03Neg\x98\x06\x07\x0a\x04keep";
    graft_buffer file = {&storage};
    assert_true(
        graft_buffer_append(
            &file, wire("node { name: 'k' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_UINT8 "
                        "tensor_shape { dim { size: 7 } } tensor_content: 'weights' } } } }")) &&
        graft_buffer_append(&file, (graft_string){odd, sizeof odd - 1}) &&
        graft_buffer_append(&file, GRAFT_S("\x9a\x06\x02hi")));
    graft_graph *graph = load(graft_buffer_string(&file));
    graft_attr value;
    (void)state;
    assert_ok(
        graft_node_attr(graph, test_node(graph, "k"), graft_str("value"), &storage, &value, &test_error));
    assert_in_range((uintptr_t)value.as.tensors->data.data, (uintptr_t)file.bytes.items,
                    (uintptr_t)file.bytes.items + file.bytes.count);
    assert_ok(graft_graph_parse(graph, graft_str("extra = NoOp()"), &test_error));
    graft_string saved = test_save(graph, &storage);
    assert_true(contains(saved, (graft_string){odd, sizeof odd - 1}) &&
                contains(saved, GRAFT_S("\x9a\x06\x02hi")));
    assert_ok(graft_node_rename(graph, test_node(graph, "k"), graft_str("w"), &test_error));
    assert_true(contains(test_save(graph, &storage), GRAFT_S("\x98\x06\x07")));
    graph = test_reload(graph, &storage);
    assert_graph(graph, "w = Const(); keep = Neg(w); extra = NoOp()");
    graft_graph_destroy(graph);
}

/* Numbers in the fields of a node's device and of a function's nodes, and bytes in its field 2. */
static void edits_keep_unknown_fields_that_have_low_numbers(void **state) {
    (void)state;
    graft_graph *graph = load(GRAFT_S("\12\11\12\1x\22\4NoOp"
                                      "\22\32\12\30\12\3\12\1f\32\13\12\1n\22\4NoOp\40\65\30\66\22\2hi"));
    graft_node_id node = graft_find_node(graph, graft_find_function(graph, graft_str("f")), graft_str("n"));
    assert_ok(graft_node_rename(graph, node, graft_str("m"), &test_error));
    assert_true(contains(test_save(graph, &storage), GRAFT_S("\12\1m\22\4NoOp\40\65\30\66\22\2hi")));
    graft_graph_destroy(graph);
}

static void merges_concatenated_files(void **state) {
    graft_buffer file = {&storage};
    assert_true(graft_buffer_append(
                    &file, wire(INPUT LIBRARY("ret { key: 'r' value: 'a' }") "versions { producer: 7 }")) &&
                graft_buffer_append(&file, wire("node { name: 'c' op: 'f' input: 'x' } library { function { "
                                                "signature { name: 'g' } } } versions { min_consumer: 1 }")));
    graft_graph *graph = load(graft_buffer_string(&file));
    (void)state;
    assert_graph(graph, "x = Placeholder(); c = f(x); function f { inputs(a); outputs(a) }; function g { }");
    assert_int_equal(graft_port_type(graph, test_port(graph, "c")), GRAFT_TYPE_FLOAT32);
    graft_graph_destroy(graph);
}

/* The node's name has a padded length, so loading starts again. A caller need not initialise its error. */
static void starting_again_reads_nothing_of_the_error(void **state) {
    (void)state;
    graft_graph *graph;
    graft_error err;
    memset(&err, '#', sizeof err);
    assert_ok(graft_load_buffer(GRAFT_S("\12\12\12\201\0n\22\4NoOp"), NULL, &graph, &err));
    assert_int_equal(graft_graph_count(graph).nodes, 1);
    assert_true(!memchr(err.message, '\0', sizeof err.message) || !strchr(err.message, '#'));
    graft_graph_destroy(graph);
}

static void spells_outputs_inside_functions(void **state) {
    graft_graph *graph = load(graft_str(LIBRARY(
        "node_def { name: 'u' op: 'Vendor' input: 'a' } node_def { name: 'd' op: 'Unique' input: "
        "'u:second:1'" FLOAT(
            "T") "}"
                 "node_def { name: 's' op: 'Unpack' input: ['d:idx:0', '^a'] attr { key: 'num' value { i: 2 "
                 "} }" FLOAT(
                     "T") "}"
                          "ret { key: 'r' value: 's:output:1' } control_ret { key: 'any' value: 'u' }")));
    (void)state;
    assert_ok(graft_node_rename(
        graph, graft_find_node(graph, graft_find_function(graph, graft_str("f")), graft_str("u")),
        graft_str("v"), &test_error));
    assert_true(contains(test_save(graph, &storage), GRAFT_S("v:second:1")) &&
                contains(test_save(graph, &storage), GRAFT_S("d:idx:0")));
    graph = test_reload(graph, &storage);
    assert_graph(
        graph,
        "function f { inputs(a); v = Vendor(a); d = Unique(v); s = Unpack(d:1, ^a); outputs(s:1, ^v) }");
    graft_graph_destroy(graph);
}

static void repairs_colocation_and_avoids_taken_argument_names(void **state) {
    graft_graph *graph = test_parse_model(
        "graphdef", "x = Placeholder() {dtype = float32}; graft_input_0 = Neg(x) {T = float32};"
                    "e = Erf(graft_input_0) {T = float32, _class = [\"loc:@graft_input_0\", \"loc:@x\"]}");
    graft_attr colocation;
    (void)state;
    assert_ok(graft_pipeline_run(graph, "partition(except=Erf)", NULL, &test_error));
    graph = test_reload(graph, &storage);
    assert_graph(graph, "x = Placeholder(); graft_segment_0 = PartitionedCall(x); e = Erf(graft_segment_0); "
                        "function graft_segment_0 { inputs(graft__input_0); graft_input_0 = "
                        "Neg(graft__input_0); outputs(graft_input_0) }");
    assert_ok(graft_node_attr(graph, test_node(graph, "e"), graft_str("_class"), &storage, &colocation,
                              &test_error));
    assert_int_equal(colocation.count, 1);
    assert_text(colocation.as.strings[0], "loc:@x");
    graft_graph_destroy(graph);
}

static void unknown_ops_pass_through_unless_they_are_added(void **state) {
    const char *text = INPUT
        "node { name: 'v' op: 'Vendor' input: 'x' } node { name: 'n' op: 'Neg' input: 'v'" FLOAT("T") "}";
    graft_backend backend = GRAFT_BACKEND_INIT;
    graft_partition_options everything = {sizeof everything, &backend, 1};
    (void)state;
    for (int added = 0; added < 2; added++) {
        graft_load_options options = {
            sizeof options,
            .op_list =
                graft_str(added ? "op { name: 'Vendor' output_arg { name: 'y' type: DT_FLOAT } }" : NULL)};
        graft_graph *graph;
        graft_plan *plan;
        assert_ok(graft_load_buffer(graft_str(text), &options, &graph, &test_error));
        assert_ok(graft_plan_create(graph, &everything, &plan, &test_error));
        assert_text(test_describe_plan(graph, plan, true, &storage), added ? "{v,n}[x > n]" : "{n}[v > n]");
        graft_plan_destroy(plan);
        graft_graph_destroy(graph);
    }
}

static void refuses_what_tensorflow_could_not_read(void **state) {
    graft_graph *graph = test_parse_model("graphdef", "a = Custom() {t = sequence}");
    graft_buffer bytes = {&storage};
    (void)state;
    assert_fails(graft_graph_parse(graph, graft_str("b = Custom(a, _)"), &test_error), GRAFT_ERR_INVALID,
                 "left empty");
    assert_fails(graft_node_rename(graph, test_node(graph, "a"), graft_str("a b"), &test_error),
                 GRAFT_ERR_INVALID, "does not allow the name");
    assert_fails(graft_save(graph, GRAFT_BINARY, graft_buffer_sink(&bytes), &test_error),
                 GRAFT_ERR_UNSUPPORTED,
                 "node \"a\" (Custom): attribute \"t\": TensorFlow has no type sequence");
    assert_int_equal(bytes.bytes.count, 0);
    graft_graph_destroy(graph);
}

static void no_prefix_of_a_file_does_harm(void **state) {
    graft_string whole = wire(INPUT "node { name: 'c' op: 'f' input: 'x' }" LIBRARY(
        "node_def { name: 'n' op: 'Neg' input: 'a' } ret { key: 'r' value: 'n:y:0' }"));
    size_t loaded = 0;
    (void)state;
    for (size_t size = 1; size <= whole.size; size++) {
        graft_graph *graph;
        loaded += graft_load_buffer((graft_string){graft_arena_copy(&storage, whole.data, size, 1), size},
                                    NULL, &graph, &test_error) == GRAFT_OK;
        graft_graph_destroy(graph);
    }
    assert_int_equal(loaded, 3); /* After each whole record. */
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_every_kind_of_attribute),
                                       cmocka_unit_test(reads_typed_tensor_values_and_defaults),
                                       cmocka_unit_test(borrows_weights_and_keeps_untouched_bytes),
                                       cmocka_unit_test(edits_keep_unknown_fields_that_have_low_numbers),
                                       cmocka_unit_test(merges_concatenated_files),
                                       cmocka_unit_test(starting_again_reads_nothing_of_the_error),
                                       cmocka_unit_test(partitions_around_a_function_that_has_no_body),
                                       cmocka_unit_test(spells_outputs_inside_functions),
                                       cmocka_unit_test(repairs_colocation_and_avoids_taken_argument_names),
                                       cmocka_unit_test(unknown_ops_pass_through_unless_they_are_added),
                                       cmocka_unit_test(refuses_what_tensorflow_could_not_read),
                                       cmocka_unit_test(no_prefix_of_a_file_does_harm)};
    graft_arena_init(&storage, NULL);
    int failures = run_table(bad_files, check_bad_file) + cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&storage);
    return failures;
}
