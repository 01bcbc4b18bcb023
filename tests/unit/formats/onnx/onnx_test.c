/* The ONNX dialect: what it answers, and that edited graphs save as valid models. */
#include "folders.h"
#include "formats/protobuf/message.h"
#include "graph/graph.h"
#include "graphs.h"
#include "onnx.pb-c.h"
#include "os/read.h"

#include <stdio.h>
#include <stdlib.h>

static graft_arena storage;

static graft_graph *parse(const char *text) {
    return test_parse_model("onnx", text);
}

static graft_graph *load_text(const char *text, const graft_allocator *allocator, graft_status *status) {
    graft_load_options options = {sizeof options, allocator};
    graft_graph *graph;
    *status = graft_load_buffer(graft_str(text), &options, &graph, &test_error);
    return graph;
}

static graft_graph *load(const char *text) {
    graft_status status;
    graft_graph *graph = load_text(text, NULL, &status);
    assert_ok(status);
    return graph;
}

static GraftOnnx__ModelProto *saved(const graft_graph *graph) {
    GraftOnnx__ModelProto *model;
    assert_ok(graft_message_decode(&graft_onnx__model_proto__descriptor, test_save(graph, &storage), &storage,
                                   &model, &test_error));
    return model;
}

static graft_status partition(graft_graph *graph) {
    graft_backend backend = {sizeof backend, .except = "Erf"};
    graft_partition_options options = {sizeof options, .backends = &backend, .backend_count = 1};
    return graft_partition(graph, &options, &test_error);
}

static int release_storage(void **state) {
    (void)state;
    graft_arena_release(&storage);
    return 0;
}

static const struct round_trip {
    const char *name, *before, *after;
} round_trips[] = {
    {"nodes are written in topological order", "inputs(x); b = Neg(a); a = Relu(x); outputs(b)",
     "inputs(x); a = Relu(x); b = Neg(a); outputs(b)"},
    {"a value without a name gets one that no scope has",
     "inputs(graft_value_4); a = Relu(graft_value_4) -> (_); outputs(a:0)",
     "inputs(graft_value_4); a = Relu(graft_value_4) -> (graft_value_5); outputs(graft_value_5)"},
    {"omitted inputs and outputs keep their places",
     "inputs(x); a = LSTM(x, x, x, _, x) -> (_, h); outputs(h)",
     "inputs(x); a = LSTM(x, x, x, _, x) -> (_, h); outputs(h)"},
    {"a function's outputs are distinct values of its own",
     "function f { inputs(a); b = Neg(a); outputs(a, b, b) }",
     "function f { inputs(a); b = Neg(a); _ = Identity(a) -> (graft_value_0); _ = Identity(b) -> "
     "(graft_value_1); outputs(graft_value_0, b, graft_value_1) }"},
    {"a body's output is not an outer value", "inputs(c, x); i = If(c) body then_branch { outputs(x) }",
     "inputs(c, x); i = If(c) body then_branch { _ = Identity(x) -> (graft_value_0); outputs(graft_value_0) "
     "}"},
    {"a body's value does not shadow", "inputs(c, x); i = If(c) body then_branch { x = Not(c); outputs(x) }",
     "inputs(c, x); i = If(c) body then_branch { x = Not(c) -> (graft_value_0); outputs(graft_value_0) }"},
    {"a function has constants for initializers",
     "function f { w = Initializer {value = int8()[1]}; outputs(w) }",
     "function f { w = Constant(); outputs(w) }"},
};

static void check_round_trip(void **state) {
    const struct round_trip *row = *state;
    graft_graph *graph = test_reload(parse(row->before), &storage), *expected = parse(row->after);
    assert_graph(graph, test_print(expected, GRAFT_PRINT_ONE_LINE | GRAFT_PRINT_NO_ATTRS, &storage).data);
    graft_graph_destroy(graph);
    graft_graph_destroy(expected);
    graft_arena_release(&storage);
}

static const struct attr_case {
    const char *name, *op, *given, *loaded;
} attr_cases[] = {
    {"numbers and strings", "my.Op", "a = -3, b = 0.5, c = \"x\", d = [1, -2], e = [0.5], f = [\"\", \"y\"]",
     NULL},
    {"booleans, types and shapes are integers", "my.Op", "a = true, b = float64, c = (2, ?), d = [int8]",
     "a = 1, b = 11, c = [2, -1], d = [3]"},
    {"tensors are written out in full", "my.Op",
     "a = int32(3)[1, 2], b = [float32(2)[]], c = string(2)[\"s\"]",
     "a = int32(3)[1, 2, 2], b = [float32(2)[0.0, 0.0]], c = string(2)[\"s\", \"s\"]"},
    {"external tensors", "my.Op", "a = float32(9) at(\"w.bin\", 4, 36)", NULL},
    {"functions", "my.Op", "a = @f", NULL},
    {"references", "Elu", "alpha = $outer", NULL},
    {"a whole number where the op wants a float", "Elu", "alpha = 2", "alpha = 2.0"},
};

static void check_attr(void **state) {
    const struct attr_case *row = *state;
    const char *lists[] = {row->given, row->loaded ? row->loaded : row->given};
    graft_graph *graphs[2];
    for (size_t i = 0; i < 2; i++)
        graphs[i] = parse(graft_string_format(&storage, "n = %s() {%s}", row->op, lists[i]).data);
    graphs[0] = test_reload(graphs[0], &storage);
    assert_graph_attrs(graphs[0], test_print(graphs[1], GRAFT_PRINT_ONE_LINE, &storage).data);
    graft_graph_destroy(graphs[0]);
    graft_graph_destroy(graphs[1]);
    graft_arena_release(&storage);
}

static const struct refusal {
    const char *name, *graph;
    graft_status status;
    const char *message;
} refusals[] = {
    {"control edges", "a = my.Op(); b = my.Op(^a)", GRAFT_ERR_UNSUPPORTED, "waits for \"a\""},
    {"devices", "a = my.Op() @gpu", GRAFT_ERR_UNSUPPORTED, "device"},
    {"a type that ONNX lacks", "a = Cast() {to = qint8}", GRAFT_ERR_UNSUPPORTED, "attribute \"to\""},
    {"a cycle", "a = Neg(b); b = Neg(a)", GRAFT_ERR_CYCLE, "cycle"},
    {"recursion", "function f { a = f() }", GRAFT_ERR_INVALID, "\"f\" is recursive"},
};

static void check_refusal(void **state) {
    const struct refusal *row = *state;
    graft_graph *graph = parse(row->graph);
    assert_fails(graft_save_file(graph, TEST_NULL_DEVICE, &test_error), row->status, row->message);
    graft_graph_destroy(graph);
}

#define TENSOR(name, shape) "{ name: '" name "' type { tensor_type { elem_type: 1 " shape " } } }"
#define SHAPE "shape { dim { dim_param: 'n' } dim { dim_value: 2 } }"
/* y = If(c) { Add(Relu(x), w) } { my.F(Erf(x)) }, beside a dead node and constants of each form. */
#define MODEL(ir_version, opset)                                                                                                                 \
    "ir_version: " #ir_version " opset_import { version: " #opset                                                                                \
    " } opset_import { domain: 'my' version: 2 }"                                                                                                \
    "graph { name: 'g' input " TENSOR("w", "shape { dim { dim_value: 2 } }") " input " TENSOR("x", SHAPE) " input { name: 'c' } output " TENSOR( \
        "y",                                                                                                                                     \
        "") " value_info " TENSOR("a",                                                                                                           \
                                  SHAPE) " value_info " TENSOR("dead",                                                                           \
                                                               SHAPE) " initializer { name: 'w' data_type: "                                     \
                                                                      "1 dims: 2 float_data: [1, 2] }"                                           \
                                                                      " initializer { name: 'small' "                                            \
                                                                      "data_type: 5 dims: 2 int32_data: "                                        \
                                                                      "[-1, 2] }"                                                                \
                                                                      " sparse_initializer { dims: [2, 2] "                                      \
                                                                      "values { name: 'sparse' data_type: "                                      \
                                                                      "2 dims: 1 raw_data: 'v' }"                                                \
                                                                      "   indices { data_type: 7 dims: [1, "                                     \
                                                                      "2] int64_data: [1, 0] } }"                                                \
                                                                      " node { output: 'k' op_type: "                                            \
                                                                      "'Constant' attribute { name: "                                            \
                                                                      "'value_ints' type: INTS ints: [7] } "                                     \
                                                                      "}"                                                                        \
                                                                      " node { input: 'x' output: 'a' "                                          \
                                                                      "op_type: 'Relu' }"                                                        \
                                                                      " node { input: 'x' output: 'dead' "                                       \
                                                                      "op_type: 'Softmax' }"                                                     \
                                                                      " node { input: 'c' output: 'y' "                                          \
                                                                      "op_type: 'If'"                                                            \
                                                                      "   attribute { name: 'then_branch' "                                      \
                                                                      "type: GRAPH g { output { name: 'p' }"                                     \
                                                                      "     node { input: ['a', 'w'] "                                           \
                                                                      "output: 'p' op_type: 'Add' } } }"                                         \
                                                                      "   attribute { name: 'else_branch' "                                      \
                                                                      "type: GRAPH g { output { name: 'q' }"                                     \
                                                                      "     node { input: 'x' output: 'e' "                                      \
                                                                      "op_type: 'Erf' }"                                                         \
                                                                      "     node { input: 'e' output: 'q' "                                      \
                                                                      "op_type: 'F' domain: 'my' } } } } }"                                      \
                                                                      "functions { name: 'F' domain: 'my' "                                      \
                                                                      "input: 'i' output: 'o' "                                                  \
                                                                      "attribute_proto { name: 's' type: "                                       \
                                                                      "FLOAT f: 3 }"                                                             \
                                                                      " node { input: 'i' output: 'o' "                                          \
                                                                      "op_type: 'Elu' attribute { name: "                                        \
                                                                      "'alpha' type: FLOAT ref_attr_name: "                                      \
                                                                      "'s' } } }"

static graft_node_id producer(const graft_graph *graph, const char *value) {
    return test_port(graph, value).node;
}

static void defaults_follow_the_opset(void **state) {
    (void)state;
    const char *models[] = {MODEL(8, 11), MODEL(8, 13)};
    for (int i = 0; i < 2; i++) {
        graft_graph *graph = load(models[i]);
        graft_node_id softmax = producer(graph, "dead");
        graft_attr attr;
        assert_ok(graft_node_attr(graph, softmax, GRAFT_S("axis"), &storage, &attr, &test_error));
        assert_int_equal(attr.as.ints[0], i ? -1 : 1);
        assert_int_equal(graph->dialect.op_version(graph->dialect_state, graph, softmax), i ? 13 : 11);
        graft_node_id call =
            graft_next_node(graph, graft_first_node(graph, graft_node_body(graph, producer(graph, "y"), 1)));
        assert_ok(graft_node_attr(graph, call, GRAFT_S("s"), &storage, &attr, &test_error));
        assert_true(attr.as.floats[0] == 3);
        assert_true(graft_graph_knows_op(graph, GRAFT_S("ai.onnx.ml.ZipMap"), NULL));
        graft_graph_destroy(graph);
    }
}

static void assert_constant(const graft_graph *graph, const char *value, graft_type type, graft_string data) {
    graft_tensor tensor;
    assert_true(graft_node_traits(graph, producer(graph, value)) & GRAFT_TRAIT_CONSTANT);
    assert_ok(graph->dialect.constant(graph->dialect_state, graph, producer(graph, value), &storage, &tensor,
                                      &test_error));
    assert_int_equal(tensor.type, type);
    assert_int_equal(graft_port_type(graph, test_port(graph, value)), type);
    assert_int_equal(graft_shape_elements(tensor.shape) * graft_type_bits(type) / 8, data.size);
    assert_true(graft_string_equal(tensor.data, data));
}

static void constants_and_shapes_are_read(void **state) {
    (void)state;
    graft_graph *graph = load(MODEL(3, 9));
    assert_constant(graph, "w", GRAFT_TYPE_FLOAT32, GRAFT_S("\0\0\x80\x3f\0\0\0\x40"));
    assert_constant(graph, "small", GRAFT_TYPE_INT16, GRAFT_S("\xff\xff\2\0"));
    assert_constant(graph, "sparse", GRAFT_TYPE_UINT8, GRAFT_S("\0\0v\0"));
    assert_constant(graph, "k", GRAFT_TYPE_INT64, GRAFT_S("\7\0\0\0\0\0\0\0"));
    graft_shape shape;
    assert_ok(graft_port_shape(graph, test_port(graph, "a"), &storage, &shape, &test_error));
    assert_true(shape.rank == 2 && shape.dims[0] == -1 && shape.dims[1] == 2);
    assert_ok(graft_port_shape(graph, test_port(graph, "y"), &storage, &shape, &test_error));
    assert_int_equal(shape.rank, -1);
    graft_graph_destroy(graph);
    graph = load(MODEL(4, 9));
    assert_int_equal(graft_node_traits(graph, producer(graph, "w")),
                     GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_INPUT);
    graft_graph_destroy(graph);
}

static void renamed_values_are_renamed_everywhere(void **state) {
    (void)state;
    graft_graph *graph = load(MODEL(8, 13));
    const char *renames[][2] = {{"a", "a2"}, {"w", "w2"}, {"y", "y2"}, {"sparse", "sparse2"}, {"x", "e"}};
    for (size_t i = 0; i < GRAFT_COUNT(renames); i++)
        assert_ok(
            graft_port_rename(graph, test_port(graph, renames[i][0]), graft_str(renames[i][1]), &test_error));
    graft_node_id dead = producer(graph, "dead");
    assert_ok(graft_nodes_remove(graph, &dead, 1, &test_error));
    const GraftOnnx__GraphProto *proto = saved(graph)->graph;
    assert_text(graft_pb_string(proto->input[0]->name), "w2");
    assert_text(graft_pb_string(proto->initializer[0]->name), "w2");
    assert_text(graft_pb_string(proto->sparse_initializer[0]->values->name), "sparse2");
    assert_text(graft_pb_string(proto->output[0]->name), "y2");
    assert_int_equal(proto->n_value_info, 1);
    assert_text(graft_pb_string(proto->value_info[0]->name), "a2");
    const GraftOnnx__NodeProto *erf = proto->node[2]->attribute[1]->g->node[0];
    assert_text(graft_pb_string(erf->input[0]), "e");
    assert_text(graft_pb_string(erf->output[0]), "graft_value_0");
    graft_graph_destroy(test_reload(graph, &storage));
}

static void new_outputs_have_only_the_shapes_that_are_known(void **state) {
    (void)state;
    graft_graph *graph = load(MODEL(3, 9));
    assert_ok(graft_graph_parse(graph,
                                GRAFT_S("n = com.microsoft.Gelu(a); v = Initializer {value = int8(3)[1]}; "
                                        "u = own.Unknown(a) -> (u: float32); outputs(a, n, v, u)"),
                                &test_error));
    const GraftOnnx__ModelProto *model = saved(graph);
    GraftOnnx__ValueInfoProto **outputs = model->graph->output;
    assert_text(graft_pb_string(outputs[1]->type->tensor_type->shape->dim[0]->dim_param), "n");
    assert_int_equal(outputs[2]->type->tensor_type->elem_type, GRAFT_ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT);
    assert_text(graft_pb_string(outputs[2]->type->tensor_type->shape->dim[0]->dim_param), "n");
    assert_null(outputs[4]->type->tensor_type->shape);
    assert_int_equal(outputs[3]->type->tensor_type->shape->dim[0]->dim_value, 3);
    /* IR 3 lists every initializer. */
    assert_int_equal(model->ir_version, 3);
    assert_text(graft_pb_string(model->graph->input[model->graph->n_input - 1]->name), "v");
    assert_text(graft_pb_string(model->opset_import[2]->domain), "com.microsoft");
    graft_graph_destroy(graph);
}

static void an_edit_that_is_rolled_back_keeps_the_bytes(void **state) {
    (void)state;
    graft_graph *graph = load(MODEL(3, 9));
    graft_string before = test_save(graph, &storage);
    graft_transaction transaction = graft_graph_begin(graph);
    assert_ok(partition(graph));
    assert_int_equal(saved(graph)->ir_version, 10);
    graft_graph_end(graph, transaction, GRAFT_ERR_CANCELLED);
    assert_true(graft_string_equal(test_save(graph, &storage), before));
    graft_graph_destroy(graph);
}

static void a_function_has_the_types_that_all_its_calls_agree_on(void **state) {
    (void)state;
    const char *second_inputs[] = {"x", "n"};
    for (size_t i = 0; i < 2; i++) {
        graft_string text = graft_string_format(
            &storage,
            "inputs(x: float32, n: int8); a = f(x) {t = int32} -> (a, s); b = f(%s) {t = bool} -> (b, _)"
            "function f { inputs(v); r = Neg(v); c = Cast(v) {to = $t}; outputs(r, c) }",
            second_inputs[i]);
        graft_graph *graph = test_reload(parse(text.data), &storage);
        graft_port inner;
        assert_ok(graft_find_port(graph, graft_find_function(graph, GRAFT_S("f")), GRAFT_S("r"), &inner,
                                  &test_error));
        assert_int_equal(graft_port_type(graph, inner), i ? GRAFT_TYPE_UNKNOWN : GRAFT_TYPE_FLOAT32);
        assert_int_equal(graft_port_type(graph, test_port(graph, "b")),
                         i ? GRAFT_TYPE_INT8 : GRAFT_TYPE_FLOAT32);
        assert_int_equal(graft_port_type(graph, test_port(graph, "s")), GRAFT_TYPE_INT32);
        graft_graph_destroy(graph);
    }
}

static void calls_may_not_nest_too_deep(void **state) {
    (void)state;
    graft_graph *graph = parse("function f0 { a = my.Op() }");
    for (int depth = 1; depth <= 100; depth++) {
        assert_ok(graft_save_file(graph, TEST_NULL_DEVICE, &test_error));
        assert_ok(graft_graph_parse(
            graph, graft_string_format(&storage, "function f%d { a = f%d() }", depth, depth - 1),
            &test_error));
    }
    assert_fails(graft_save_file(graph, TEST_NULL_DEVICE, &test_error), GRAFT_ERR_LIMIT, "100 deep");
    graft_graph_destroy(graph);
}

static void only_the_data_in_use_goes_to_another_folder(void **state) {
    (void)state;
    test_make_folder("out");
    test_write_file("w.bin", "aabbb");
    graft_graph *graph = parse("a = Initializer {value = int8(2) at(\"w.bin\", 0, 2)}; "
                               "b = Initializer {value = int8(3) at(\"w.bin\", 2, 3)}; outputs(b)");
    assert_fails(graft_save_file(graph, "out/m.onnx", &test_error), GRAFT_ERR_IO, "missing");
    assert_ok(graft_save_file(graph, "m.onnx", &test_error));
    graft_graph_destroy(graph);
    assert_ok(graft_load_file("m.onnx", NULL, &graph, &test_error));
    graft_node_id unused = producer(graph, "a");
    assert_ok(graft_nodes_remove(graph, &unused, 1, &test_error));
    assert_ok(graft_save_file(graph, "out/m.onnx", &test_error));
    graft_graph_destroy(graph);
    assert_ok(graft_load_file("out/m.onnx", NULL, &graph, &test_error));
    assert_graph_attrs(graph,
                       "_ = Initializer() {value = int8(3) at(\"m.onnx.data\", 0, 3)} -> (b); outputs(b)");
    graft_graph_destroy(graph);
    graft_string data;
    assert_ok(graft_file_read("out/m.onnx.data", SIZE_MAX / 4, &storage, &data, &test_error));
    assert_text(data, "bbb");
}

static void running_out_of_memory_leaks_nothing(void **state) {
    (void)state;
    graft_status status = GRAFT_ERR_NO_MEMORY;
    for (long allowed = 0; status != GRAFT_OK; allowed++) {
        test_allocator counter;
        test_allocator_init(&counter);
        counter.successes_left = allowed;
        graft_graph *graph = load_text(MODEL(3, 9), &counter.allocator, &status);
        status = status == GRAFT_OK ? partition(graph) : status;
        status = status == GRAFT_OK ? graft_save_file(graph, TEST_NULL_DEVICE, &test_error) : status;
        if (status != GRAFT_OK)
            assert_fails(status, GRAFT_ERR_NO_MEMORY, "memory");
        graft_graph_destroy(graph);
        assert_int_equal(counter.live_blocks, 0);
    }
}

int main(void) {
    graft_arena_init(&storage, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_follow_the_opset),
        cmocka_unit_test(constants_and_shapes_are_read),
        cmocka_unit_test(renamed_values_are_renamed_everywhere),
        cmocka_unit_test(new_outputs_have_only_the_shapes_that_are_known),
        cmocka_unit_test(an_edit_that_is_rolled_back_keeps_the_bytes),
        cmocka_unit_test(a_function_has_the_types_that_all_its_calls_agree_on),
        cmocka_unit_test(calls_may_not_nest_too_deep),
        in_folder(only_the_data_in_use_goes_to_another_folder),
        cmocka_unit_test(running_out_of_memory_leaks_nothing),
    };
    return run_table(round_trips, check_round_trip) + run_table(attr_cases, check_attr) +
           run_table(refusals, check_refusal) + cmocka_run_group_tests(tests, NULL, release_storage);
}
