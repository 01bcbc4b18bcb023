/* Freezing, and variables as weights. The interop tests compare results in TensorFlow. */
#include "checkpoints.h"
#include "graphs.h"

#define T " {T = float32}"
#define READ " {dtype = float32}"
#define X "x = Placeholder() {dtype = float32};"
#define HANDLE(name) name " = VarHandleOp() {dtype = float32, shape = (1, 2), shared_name = \"" name "\"};"
#define REF(name) name " = VariableV2() {dtype = float32, shape = (1, 2)};"
#define CALL(function, types) " {f = @" function ", Tin = [" types "], Tout = [float32]}"
#define TIMES                                                                                                \
    "function times { inputs(a: float32, h: resource); r = ReadVariableOp(h)" READ "; m = Mul(a, r)" T       \
    "; outputs(m, ^r) }"
#define LOOP                                                                                                 \
    X HANDLE("v") "l = While(x, v) {T = [float32, resource], cond = @more, body = @step}; y = Neg(l)" T ";"  \
                  "function more { inputs(a: float32, h: resource); c = Const() {dtype = bool, value = "     \
                  "bool()[0]}; outputs(c) }"                                                                 \
                  "function step { inputs(a: float32, h: resource); c = StatefulPartitionedCall(a, h)" CALL( \
                      "times", "float32, resource") "; outputs(c, h) }" TIMES

/* Parts of a checkpoint's object graph. */
#define CHILD(id, name) "\n\5\10" id "\22\1" name
#define VARIABLE(key) "\n\25\22\23\n\16VARIABLE_VALUE\32\1" key

static graft_arena arena;
static const float v_values[] = {1, 2}, w_values[] = {3, 4};

static int set_up(void **state) {
    int failed = test_enter_folder(state);
    test_checkpoint checkpoint = test_new_checkpoint(&arena);
    test_add_string(&checkpoint, GRAFT_S("_CHECKPOINTABLE_OBJECT_GRAPH"),
                    GRAFT_S("\n\16" CHILD("\2", "a") CHILD("\1", "b") VARIABLE("w") VARIABLE("v")));
    test_add_matrix(&checkpoint, GRAFT_S("huge"), 1 << 20, 1 << 10, NULL, GRAFT_S(""));
    test_add_matrix(&checkpoint, GRAFT_S("v"), 1, 2, v_values, GRAFT_S(""));
    test_add_matrix(&checkpoint, GRAFT_S("w"), 1, 2, w_values, GRAFT_S(""));
    test_write_checkpoint(checkpoint, "c");
    return failed;
}

static graft_status freeze(void *frozen, graft_graph *graph) {
    graft_freeze_options options = {sizeof options, NULL, "c", .outputs = &GRAFT_S("y"), 1};
    return graft_freeze(graph, &options, frozen, &test_error);
}

static void assert_weight(const graft_graph *graph, graft_port port, const float *values, bool is_variable) {
    graft_weight weight;
    assert_ok(graft_port_weight(graph, port, NULL, &arena, &weight, &test_error));
    assert_int_equal(weight.is_variable, is_variable);
    assert_int_equal(weight.data.size, 2 * sizeof *values);
    assert_memory_equal(weight.data.data, values, weight.data.size);
}

static struct freezing {
    const char *name, *before, *after;
} freezings[] = {
    {"a ref", REF("v") REF("absent") "y = Neg(v)" T, "v = Const(); y = Neg(v)"},
    {"a read", HANDLE("v") "r = ReadVariableOp(v)" READ "; y = Neg(r, ^r)" T,
     "v = Const(); r = Identity(v); y = Neg(r)"},
    {"a gather",
     HANDLE("v") "i = Placeholder() {dtype = int32}; y = ResourceGather(v, i) {dtype = float32, Tindices = "
                 "int32}",
     "v = Const(); i = Placeholder(); y/axis = Const(); y = GatherV2(v, i, y/axis)"},
    {"a v1 branch", REF("v") "p = Placeholder() {dtype = bool}; s = RefSwitch(v, p)" T "; y = Neg(s:1)" T,
     "v = Const(); p = Placeholder(); s = Switch(v, p); y = Neg(s:1)"},
    {"a read that waits for an effect",
     HANDLE("v") X "c = CheckNumerics(x) {T = float32, message = \"\"}; r = ReadVariableOp(v, ^c)" READ
                   "; y = Neg(x, ^r)" T,
     "v = Const(); x = Placeholder(); c = CheckNumerics(x); r = Identity(v, ^c); y = Neg(x, ^r)"},
    {"a call", X HANDLE("v") "y = StatefulPartitionedCall(x, v)" CALL("times", "float32, resource") ";" TIMES,
     "x = Placeholder(); v = Const(); y/r = Identity(v); y/m = Mul(x, y/r); y = Identity(y/m)"},
    {"what is passed but not used",
     HANDLE("v") HANDLE("absent") "y = StatefulPartitionedCall(v, absent)" CALL(
         "f",
         "resource, resource") ";"
                               "function f { inputs(a: resource, b: resource); r = ReadVariableOp(a)" READ
                               "; outputs(r) }",
     "v = Const(); y/r = Identity(v); y = Identity(y/r)"},
    {"a loop", LOOP,
     "x = Placeholder(); v = Const(); l = StatelessWhile(x, v); y = Neg(l); function more { inputs(a, h); c "
     "= Const(); outputs(c) }; "
     "function step { inputs(a, h); c/r = Identity(h); c/m = Mul(a, c/r); outputs(c/m, h) }"},
};

static void each_form_is_frozen(void **state) {
    (void)state;
    for (const struct freezing *row = freezings; row < freezings + GRAFT_COUNT(freezings); row++) {
        graft_graph *graph = test_reload(test_parse_model("graphdef", row->before), &arena);
        graft_frozen frozen;
        assert_ok(freeze(&frozen, graph));
        assert_int_equal(frozen.variable_count, 1);
        assert_int_equal(frozen.bytes, sizeof v_values);
        graph = test_reload(graph, &arena);
        assert_graph(graph, row->after);
        assert_weight(graph, test_port(graph, "v"), v_values, false);
        graft_graph_destroy(graph);
    }
}

static void a_function_that_is_an_op_is_called_with_values(void **state) {
    (void)state;
    graft_graph *graph =
        test_reload(test_parse_model("graphdef", X HANDLE("v") "y = times(x, v);" TIMES), &arena);
    graph = test_reload(graph, &arena);
    assert_ok(freeze(NULL, graph));
    assert_graph(graph,
                 "x = Placeholder(); v = Const(); y/r = Identity(v); y/m = Mul(x, y/r); y = Identity(y/m)");
    graft_graph_destroy(graph);
}

static struct refusal {
    const char *text;
    graft_status status;
    const char *message;
} refusals[] = {
    {X REF("v") "y = Assign(v, x)" T, GRAFT_ERR_UNSUPPORTED,
     "node \"y\" (Assign): it changes the variable \"v\""},
    {X HANDLE("v") "i = Identity(v) {T = resource}; a = AssignVariableOp(i, x)" READ "; y = Neg(x, ^a)" T,
     GRAFT_ERR_UNSUPPORTED, "node \"a\" (AssignVariableOp): it changes the variable \"v\""},
    {REF("v") "y = Custom(v)", GRAFT_ERR_UNSUPPORTED, "it may change the variable \"v\""},
    {X "t = HashTableV2() {key_dtype = string, value_dtype = int64}; y = LookupTableSizeV2(t)",
     GRAFT_ERR_UNSUPPORTED, "node \"t\" (HashTableV2): it is a lookup table"},
    {"q = FIFOQueueV2() {component_types = [float32]}; y = QueueSizeV2(q)", GRAFT_ERR_UNSUPPORTED,
     "node \"q\" (FIFOQueueV2): it is state"},
    {HANDLE("y") X "n = Neg(x)" T, GRAFT_ERR_UNSUPPORTED, "gives a handle"},
    {X HANDLE("v") "h = Placeholder() {dtype = resource}; a = StatefulPartitionedCall(x, v)" CALL(
         "times",
         "float32, resource") "; y = StatefulPartitionedCall(a, h)" CALL("times",
                                                                         "float32, resource") ";" TIMES,
     GRAFT_ERR_UNSUPPORTED, "node \"y\" (StatefulPartitionedCall): it takes something"},
    {REF("u") "y = Neg(u)" T, GRAFT_ERR_NOT_FOUND, "variable \"u\": the checkpoint c has no tensor \"u\""},
    {"v = VariableV2() {dtype = float32, shape = (2, 1)}; y = Neg(v)" T, GRAFT_ERR_INVALID,
     "it is float32[2,1], but \"v\" in the checkpoint c is float32[1,2]"},
    {"huge = VariableV2() {dtype = float32, shape = (1048576, 1024)}; y = Neg(huge)" T, GRAFT_ERR_LIMIT,
     "take 4096 MiB, and a GraphDef can hold only 2 GiB"},
};

static void a_refusal_says_why_and_changes_nothing(void **state) {
    (void)state;
    for (const struct refusal *row = refusals; row < refusals + GRAFT_COUNT(refusals); row++) {
        graft_graph *graph = test_reload(test_parse_model("graphdef", row->text), &arena);
        graft_string before = test_snapshot(graph, &arena);
        assert_fails(freeze(NULL, graph), row->status, row->message);
        assert_text(test_snapshot(graph, &arena), before.data);
        graft_graph_destroy(graph);
    }
}

/* A MetaGraph beside its checkpoint, whose saver restores "v" from the tensor "w", inside a function. */
static graft_graph *load_meta_graph(void *user, const graft_allocator *allocator) {
    (void)user;
    static const char text[] =
        LOOP "function restore { inputs(file: string, h: resource);"
             "keys = Const() {dtype = string, value = string(2)[\"v\", \"w\"]}; slices = Const() {dtype = "
             "string, value = string(2)[\"\"]};"
             "r = RestoreV2(file, keys, slices) {dtypes = [float32, float32]}; i = Identity(r:1)" T ";"
             "a = AssignVariableOp(h, i)" READ "; outputs(^a) }"
             "file = Placeholder() {dtype = string};"
             "load = StatefulPartitionedCall(file, v) {f = @restore, Tin = [string, resource], Tout = []}";
    graft_graph *graph = test_parse_model("graphdef", text);
    graft_string bare = test_save(graph, &arena);
    graft_graph_destroy(graph);
    graft_buffer file = {&arena};
    const char header[] = {0x12, (char)(bare.size | 0x80), (char)(bare.size >> 7)};
    assert_true(graft_buffer_append(&file, (graft_string){header, sizeof header}) &&
                graft_buffer_append(&file, bare) &&
                graft_buffer_append(&file, GRAFT_S("\x1a\x06\x1a\x04load")));
    test_write_bytes("c.meta", graft_buffer_string(&file));
    assert_ok(graft_load_file("c.meta", &(graft_load_options){sizeof(graft_load_options), allocator}, &graph,
                              &test_error));
    return graph;
}

static graft_port read_in_times(const graft_graph *graph) {
    return graft_output_of(graft_find_node(graph, graft_find_function(graph, GRAFT_S("times")), GRAFT_S("r")),
                           0);
}

static void the_saver_says_which_tensor_a_variable_gets(void **state) {
    (void)state;
    graft_graph *graph = load_meta_graph(NULL, NULL);
    assert_weight(graph, read_in_times(graph), w_values, true);
    graft_transaction trial = graft_graph_begin(graph);
    assert_ok(graft_freeze(graph,
                           &(graft_freeze_options){sizeof(graft_freeze_options), .outputs = &GRAFT_S("y"), 1},
                           NULL, &test_error));
    assert_string_equal(graft_graph_format(graph), "graphdef");
    assert_weight(graph, test_port(graph, "v"), w_values, false);
    graft_graph_end(graph, trial, GRAFT_ERR_CANCELLED);
    assert_string_equal(graft_graph_format(graph), "metagraph");
    assert_weight(graph, read_in_times(graph), w_values, true);
    graft_graph_destroy(graph);
}

/* Nothing calls "times". It has captured the root's child "b", which the checkpoint numbers otherwise. */
static graft_graph *load_objects(void *user, const graft_allocator *allocator) {
    (void)user;
    graft_graph *graph;
    test_write_file(
        "c.meta",
        "graph_def { library { function { signature { name: 'times' input_arg { name: 'x' type: DT_FLOAT }"
        "input_arg { name: 'first' type: DT_RESOURCE } input_arg { name: 'last' type: DT_RESOURCE } }"
        "node_def { name: 'r' op: 'ReadVariableOp' input: 'first' attr { key: 'dtype' value { type: DT_FLOAT "
        "} } } } } }"
        "object_graph_def { nodes { children { node_id: 1 local_name: 'a' } children { node_id: 2 "
        "local_name: 'b' } }"
        "nodes {} nodes {} concrete_functions { key: 'times' value { bound_inputs: [2, 1] } } }");
    assert_ok(graft_load_file("c.meta", &(graft_load_options){sizeof(graft_load_options), allocator}, &graph,
                              &test_error));
    return graph;
}

static void the_object_graphs_say_what_a_function_has_captured(void **state) {
    (void)state;
    graft_graph *graph = load_objects(NULL, NULL);
    assert_weight(graph, read_in_times(graph), w_values, true);
    graft_graph_destroy(graph);
}

static graft_status read_weight(void *user, graft_graph *graph) {
    (void)user;
    return graft_port_weight(graph, read_in_times(graph), NULL, &arena, &(graft_weight){0}, &test_error);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    test_fail_allocations(&(test_job){load_meta_graph, freeze});
    test_fail_allocations(&(test_job){load_meta_graph, read_weight});
    test_fail_allocations(&(test_job){load_objects, read_weight});
}

#define with_checkpoint(test) cmocka_unit_test_setup_teardown(test, set_up, test_leave_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_checkpoint(each_form_is_frozen),
        with_checkpoint(a_function_that_is_an_op_is_called_with_values),
        with_checkpoint(a_refusal_says_why_and_changes_nothing),
        with_checkpoint(the_saver_says_which_tensor_a_variable_gets),
        with_checkpoint(the_object_graphs_say_what_a_function_has_captured),
        with_checkpoint(any_allocation_may_fail),
    };
    graft_arena_init(&arena, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failed;
}
