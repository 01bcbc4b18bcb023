/* Finding a port's weight. tests/interop compares the bytes of each stored form with the runtimes'. */
#include "graphs.h"

#define K(name, values) name " = Const() {dtype = uint8, value = uint8(3)" values "};"
#define SAME(name, input) name " = Identity(" input ") {T = uint8};"
#define CALL(name, input) name " = PartitionedCall(" input ") {Tin = [uint8], Tout = [uint8], f = @f};"
#define F "function f { inputs(a: uint8); " SAME("it", "a") " outputs(it) }"
#define LOOP(result)                                                                                         \
    K("k", "[1]")                                                                                            \
    "w = While(k) {T = [uint8], body = @f, cond = @c};"                                                      \
    "function f { inputs(a: uint8); " SAME(                                                                  \
        "it", "a") " n = Invert(a) {T = uint8}; outputs(" result ") }"                                       \
                   "function c { inputs(a: uint8); t = Cast(a) {SrcT = uint8, DstT = bool}; outputs(t) }"

/* `expected` is the data, or a part of the message. The port is "it", in the last region that has one. */
static const struct row {
    const char *name, *format, *text;
    graft_status status;
    const char *expected;
} rows[] = {
    {"behind identities", "graphdef", K("k", "[1, 2, 3]") SAME("i", "k") SAME("it", "i"), 0, "\1\2\3"},
    {"the last element repeats", "graphdef", K("it", "[1, 2]"), 0, "\1\2\2"},
    {"an argument", "graphdef", K("k", "[1]") CALL("c", "k") F, 0, "\1\1\1"},
    {"callers that agree", "graphdef", K("k", "[1]") K("l", "[1, 1, 1]") CALL("c", "k") CALL("d", "l") F, 0,
     "\1\1\1"},
    {"callers that differ", "graphdef", K("k", "[1]") K("l", "[1, 1, 2]") CALL("c", "k") CALL("d", "l") F,
     GRAFT_ERR_NOT_FOUND, "it may be \"k\" or \"l\""},
    {"one caller is fed", "graphdef",
     K("k", "[1]") "x = Placeholder() {dtype = uint8};" CALL("c", "k") CALL("d", "x") F, GRAFT_ERR_NOT_FOUND,
     "can feed"},
    {"no caller", "graphdef", F, GRAFT_ERR_NOT_FOUND, "no node calls"},
    {"a caller that passes what it likes", "graphdef", K("k", "[1]") "m = Mystery(k) {f = @f};" F,
     GRAFT_ERR_NOT_FOUND, "run time"},
    {"a call's result", "graphdef",
     K("k", "[4]") CALL("it", "k") "function f { inputs(a: uint8); outputs(a) }", 0, "\4\4\4"},
    {"a branch's argument", "graphdef",
     K("k", "[5]") "p = Placeholder() {dtype = bool};"
                   "i = If(p, k) {Tcond = bool, Tin = [uint8], Tout = [uint8], then_branch = @f, else_branch "
                   "= @f};" F,
     0, "\5\5\5"},
    {"what a loop keeps", "graphdef", LOOP("it"), 0, "\1\1\1"},
    {"what a loop changes", "graphdef", LOOP("n"), GRAFT_ERR_NOT_FOUND, "run time"},
    {"an invariant of a frame", "graphdef",
     K("k", "[6]") "it = Enter(k) {T = uint8, frame_name = \"f\", is_constant = true}", 0, "\6\6\6"},
    {"a variable of a frame", "graphdef",
     K("k", "[6]") "e = Enter(k) {T = uint8, frame_name = \"f\"}; it = Merge(e) {T = uint8, N = 1}",
     GRAFT_ERR_NOT_FOUND, "run time"},
    {"a default", "graphdef", K("k", "[1]") "it = PlaceholderWithDefault(k) {dtype = uint8, shape = (3)}",
     GRAFT_ERR_NOT_FOUND, "can feed"},
    {"a variable", "graphdef",
     "v = VarHandleOp() {dtype = uint8, shape = (3)}; it = ReadVariableOp(v) {dtype = uint8}",
     GRAFT_ERR_NOT_FOUND, "checkpoint"},
    {"strings", "graphdef", "it = Const() {dtype = string, value = string(1)[\"a\"]}", GRAFT_ERR_UNSUPPORTED,
     "its type is string"},
    {"too many implied", "graphdef", "it = Const() {dtype = uint8, value = uint8(4000000000)[1]}",
     GRAFT_ERR_LIMIT, "2 GiB"},
    {"captured", "onnx",
     "inputs(p: bool); k = Initializer() {value = uint8(2)[7, 8]};"
     "y = If(p) body then_branch { it = Identity(k); outputs(it) } body else_branch { n = Abs(k); outputs(n) "
     "}",
     0, "\7\10"},
    {"an input", "onnx", "inputs(x: uint8); it = Identity(x)", GRAFT_ERR_NOT_FOUND, "can feed"},
};

static graft_port find_it(const graft_graph *graph) {
    graft_port port = {0};
    for (graft_region_id region = graft_main_region(); region.raw; region = graft_region_next(graph, region))
        if (graft_find_node(graph, region, GRAFT_S("it")).raw)
            port.node = graft_find_node(graph, region, GRAFT_S("it"));
    return port;
}

static void check_row(void **state) {
    const struct row *row = *state;
    graft_graph *graph = test_parse_model(row->format, row->text);
    graft_weight_options options = GRAFT_WEIGHT_OPTIONS_INIT;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    for (int turn = 0; turn < 3; turn++) { /* With no cache, an empty one and a full one. */
        graft_weight weight;
        if (turn == 1)
            assert_ok(graft_weight_cache_create(graph, &options.cache, &test_error));
        graft_status status =
            graft_port_weight(graph, find_it(graph), &options, &storage, &weight, &test_error);
        assert_fails(status, row->status, row->status ? row->expected : "");
        if (status == GRAFT_OK)
            assert_text(weight.data, row->expected);
    }
    graft_weight_cache_destroy(options.cache);
    graft_arena_release(&storage);
    graft_graph_destroy(graph);
}

/* Without a cache, each loop would take 5e9 steps. */
static void a_cache_follows_a_chain_once_and_sees_edits(void **state) {
    enum { LENGTH = 100000 };
    graft_graph *graph =
        test_parse("k = Const() {size = 7}; other = Const() {size = 2}; first = Identity(k)");
    graft_weight_options options = {sizeof options, true};
    graft_port port = test_port(graph, "first");
    graft_weight weight;
    graft_arena storage;
    (void)state;
    graft_arena_init(&storage, NULL);
    for (int i = 0; i < LENGTH; i++) {
        graft_node_spec spec = {sizeof spec,     GRAFT_S("Identity"), graft_string_format(&storage, "i%d", i),
                                .inputs = &port, .input_count = 1,    .output_count = 1};
        graft_node_id added;
        assert_ok(graft_node_add(graph, graft_main_region(), &spec, &added, &test_error));
        port.node = added;
    }
    assert_ok(graft_weight_cache_create(graph, &options.cache, &test_error));
    for (graft_port link = port; link.node.raw; link = graft_node_input(graph, link.node, 0)) {
        assert_ok(graft_port_weight(graph, link, &options, &storage, &weight, &test_error));
        assert_true(graft_port_equal(weight.source, test_port(graph, "k")) && !weight.data.size);
    }
    graft_tensor stored;
    for (graft_port link = port; link.node.raw; link = graft_node_input(graph, link.node, 0)) {
        assert_ok(graft_port_weight(graph, link, NULL, &storage, &weight, &test_error));
        assert_ok(graft_port_constant(graph, link, &storage, &stored, &test_error));
        assert_true(graft_shape_elements(weight.shape) == 7 && graft_shape_elements(stored.shape) == 7);
    }
    assert_ok(
        graft_node_set_input(graph, test_node(graph, "first"), 0, test_port(graph, "other"), &test_error));
    assert_ok(graft_port_weight(graph, port, &options, &storage, &weight, &test_error));
    assert_int_equal(graft_shape_elements(weight.shape), 2);
    assert_ok(graft_port_constant(graph, port, &storage, &stored, &test_error));
    assert_int_equal(graft_shape_elements(stored.shape), 2);
    test_declare(graph, "i5", NULL);
    assert_fails(graft_port_constant(graph, port, &storage, &stored, &test_error), GRAFT_ERR_NOT_FOUND,
                 "can feed");
    assert_fails(graft_port_weight(graph, port, &options, &storage, &weight, &test_error),
                 GRAFT_ERR_NOT_FOUND, "can feed");
    graft_weight_cache_destroy(options.cache);
    graft_arena_release(&storage);
    graft_graph_destroy(graph);
}

static graft_status compile(void *user, const graft_graph *graph, graft_node_id call,
                            graft_region_id function, graft_arena *storage, const graft_attr **out_attrs,
                            size_t *out_count, graft_error *err) {
    graft_port port = graft_node_input(graph, graft_find_node(graph, function, GRAFT_S("y")), 1);
    graft_tensor stored;
    (void)call, (void)out_attrs, (void)out_count;
    graft_weight weight;
    assert_ok(graft_port_constant(graph, port, storage, &stored, &test_error));
    graft_status status = graft_port_weight(graph, port, NULL, storage, &weight, err);
    *(graft_string *)user = weight.data;
    return status;
}

static void make_attrs_reads_a_span_of_the_file(void **state) {
    graft_arena storage;
    graft_string data = {0};
    graft_graph *graph = test_parse_model(
        "onnx", "inputs(x: uint8); k = Initializer() {value = uint8(2)[7, 8]}; y = Add(x, k); outputs(y)");
    (void)state;
    graft_arena_init(&storage, NULL);
    graft_string file = test_save(graph, &storage);
    graft_graph_destroy(graph);
    assert_ok(graft_load_buffer(file, NULL, &graph, &test_error));
    graft_engine engine = {sizeof engine, "my.Engine", "function", .make_attrs = compile, .user = &data};
    graft_backend backend = {sizeof backend, .engine = &engine};
    assert_ok(graft_partition(graph, &(graft_partition_options){sizeof(graft_partition_options), &backend, 1},
                              &test_error));
    assert_true(data.data > file.data && data.data < file.data + file.size);
    assert_text(data, "\7\10");
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static void assert_walk(const graft_graph *graph, const graft_segment *segment, const char *expected) {
    graft_arena storage;
    const graft_node_id *nodes;
    size_t count;
    graft_arena_init(&storage, NULL);
    assert_ok(graft_segment_nodes(graph, segment, &storage, &nodes, &count, &test_error));
    assert_int_equal(count, strlen(expected));
    for (size_t i = 0; i < count; i++)
        assert_text(graft_node_name(graph, nodes[i]), ((char[]){expected[i], 0}));
    graft_arena_release(&storage);
}

static void one_walk_gives_copies_and_nodes(void **state) {
    graft_graph *graph =
        test_parse("x = In(); b = Add(a, k); a = Add(x, k); k = Const(); h = Host(b); c = Add(h, k)");
    graft_backend backend = {sizeof backend, .ops = "Add"};
    graft_plan *plan;
    (void)state;
    assert_ok(graft_plan_create(
        graph, &(graft_partition_options){sizeof(graft_partition_options), &backend, 1}, &plan, &test_error));
    for (int turn = 0; turn < 2; turn++) {
        assert_walk(graph, graft_plan_segment(plan, 0), "kab");
        assert_walk(graph, graft_plan_segment(plan, 1), "kc");
        assert_ok(graft_plan_apply(plan, graph, &test_error));
    }
    graft_plan_destroy(plan);
    graft_graph_destroy(graph);
}

static void assert_it_is(const graft_graph *graph, graft_status status, const char *expected) {
    graft_weight weight;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    assert_fails(graft_port_weight(graph, find_it(graph), NULL, &storage, &weight, &test_error), status,
                 status ? expected : "");
    if (status == GRAFT_OK)
        assert_text(weight.data, expected);
    graft_arena_release(&storage);
}

static void callers_follow_edits(void **state) {
    graft_graph *graph =
        test_parse_model("graphdef", K("k", "[1]") K("l", "[2]") CALL("c", "k") CALL("d", "l") F
                         "function g { inputs(a: uint8); outputs(a) }");
    graft_node_id c = test_node(graph, "c"), d = test_node(graph, "d");
    graft_string names[] = {GRAFT_S("f"), GRAFT_S("g")};
    graft_attr to_f = graft_attr_of("f", GRAFT_ATTR_FUNCTION, &names[0]),
               to_g = graft_attr_of("f", GRAFT_ATTR_FUNCTION, &names[1]);
    graft_transaction whole = graft_graph_begin(graph); /* Which keeps the journal. */
    (void)state;
    assert_it_is(graph, GRAFT_ERR_NOT_FOUND, "which differ");
    assert_ok(graft_node_set_attr(graph, d, &to_g, &test_error));
    assert_it_is(graph, GRAFT_OK, "\1\1\1");
    assert_ok(graft_nodes_remove(graph, &c, 1, &test_error));
    assert_it_is(graph, GRAFT_ERR_NOT_FOUND, "no node calls");
    assert_ok(graft_node_set_attr(graph, d, &to_f, &test_error));
    assert_it_is(graph, GRAFT_OK, "\2\2\2");
    graft_transaction undone = graft_graph_begin(graph);
    graft_port k = test_port(graph, "k");
    graft_node_spec spec = {sizeof spec, .name = GRAFT_S("e"), .op = names[0], .inputs = &k,
                            .input_count = 1};
    assert_ok(graft_node_add(graph, graft_main_region(), &spec, &c, &test_error));
    assert_it_is(graph, GRAFT_ERR_NOT_FOUND, "which differ");
    graft_graph_end(graph, undone, GRAFT_ERR_CANCELLED);
    assert_it_is(graph, GRAFT_OK, "\2\2\2");
    assert_ok(graft_graph_end(graph, whole, GRAFT_OK));
    graft_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_cache_follows_a_chain_once_and_sees_edits),
                                       cmocka_unit_test(callers_follow_edits),
                                       cmocka_unit_test(make_attrs_reads_a_span_of_the_file),
                                       cmocka_unit_test(one_walk_gives_copies_and_nodes)};
    return run_table(rows, check_row) | cmocka_run_group_tests(tests, NULL, NULL);
}
