/* Weights that follow from external data, and that are worked out only when they are asked for or saved. */
#include "folders.h"
#include "graphs.h"

#include "base/output.h"
#include "graft/simplify.h"

/* The model transposes a square of bytes, which is large enough to stay outside the model. */
enum { SIDE = 64, BYTES = SIDE * SIDE };

static char element(int row, int column) {
    return (char)('a' + (3 * row + column) % 26);
}

static graft_graph *simplified(const graft_allocator *allocator) {
    char square[BYTES + 1] = {0};
    for (int i = 0; i < BYTES; i++)
        square[i] = element(i / SIDE, i % SIDE);
    test_write_file("weights", square);
    test_write_file("in.pbtxt",
                    "ir_version: 8 opset_import { version: 17 } graph { output { name: 'y' } "
                    "input { name: 'x' } node { op_type: 'Transpose' input: 'w' output: 't' } "
                    "node { op_type: 'Add' input: 'x' input: 't' output: 'y' } "
                    "initializer { name: 'w' data_type: 3 dims: 64 dims: 64 data_location: EXTERNAL "
                    "external_data { key: 'location' value: 'weights' } } }");
    graft_load_options options = {sizeof options, allocator};
    graft_graph *graph;
    assert_ok(graft_load_file("in.pbtxt", &options, &graph, &test_error));
    assert_ok(graft_simplify(graph, NULL, &test_error));
    return graph;
}

static void assert_transposed(graft_string bytes) {
    assert_int_equal(bytes.size, BYTES);
    for (int i = 0; i < BYTES; i++)
        assert_int_equal(bytes.data[i], element(i % SIDE, i / SIDE));
}

static void its_bytes_are_given_on_request(void **state) {
    (void)state;
    graft_graph *graph = simplified(NULL);
    graft_arena storage;
    graft_attr value;
    char bytes[BYTES];
    graft_arena_init(&storage, NULL);
    assert_ok(
        graft_node_attr(graph, test_port(graph, "t").node, GRAFT_S("value"), &storage, &value, &test_error));
    graft_tensor tensor = value.as.tensors[0];
    assert_text(tensor.location, GRAFT_COMPUTED);
    assert_int_equal(tensor.length, BYTES);
    assert_ok(graft_tensor_compute(graph, &tensor, bytes, &test_error));
    assert_transposed((graft_string){bytes, BYTES});

    test_write_file("weights", "short");
    assert_int_not_equal(graft_tensor_compute(graph, &tensor, bytes, &test_error), GRAFT_OK);
    assert_non_null(strstr(test_error.message, "weights"));
    tensor.location = GRAFT_S("weights");
    assert_fails(graft_tensor_compute(graph, &tensor, bytes, &test_error), GRAFT_ERR_ARGUMENT, "computes");
    graft_arena_release(&storage);
    graft_graph_destroy(graph);
}

static void a_save_without_memory_writes_nothing(void **state) {
    (void)state;
    test_allocator counter;
    graft_arena storage;
    test_allocator_init(&counter);
    graft_arena_init(&storage, NULL);
    graft_graph *graph = simplified(&counter.allocator);
    graft_string before = test_folder_state(".", true, &storage), saved;
    long attempt = 0;
    for (;; attempt++) {
        counter.successes_left = attempt / 2;
        counter.fails_once = attempt % 2;
        graft_status status = graft_save_file(graph, "out.onnx", &test_error);
        if (status == GRAFT_OK)
            break;
        assert_fails(status, GRAFT_ERR_NO_MEMORY, "memory");
        assert_true(graft_string_equal(test_folder_state(".", true, &storage), before));
    }
    assert_true(attempt > 0);
    assert_ok(graft_read_file("out.onnx.data", SIZE_MAX, &storage, &saved, &test_error));
    assert_transposed(saved);
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
    assert_int_equal(counter.live_blocks, 0);
}

/* The same for a square that is large enough to be deferred from inside the model. */
static graft_graph *simplified_embedded(const graft_allocator *allocator, bool defers) {
    enum { LARGE_SIDE = 512 };
    static char square[LARGE_SIDE * LARGE_SIDE + 1];
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    for (int i = 0; i < LARGE_SIDE * LARGE_SIDE; i++)
        square[i] = element(i / LARGE_SIDE, i % LARGE_SIDE);
    test_write_file(
        "in.pbtxt",
        graft_string_format(&storage,
                            "ir_version: 8 opset_import { version: 17 } graph { output { name: 'y' } "
                            "input { name: 'x' } node { op_type: 'Transpose' input: 'w' output: 't' } "
                            "node { op_type: 'Add' input: 'x' input: 't' output: 'y' } "
                            "initializer { name: 'w' data_type: 3 dims: 512 dims: 512 raw_data: '%s' } }",
                            square)
            .data);
    graft_arena_release(&storage);
    graft_graph *graph;
    assert_ok(graft_load_file("in.pbtxt", &(graft_load_options){sizeof(graft_load_options), allocator},
                              &graph, &test_error));
    graft_simplify_options options = {sizeof options, .defer_weights = defers};
    assert_ok(graft_simplify(graph, &options, &test_error));
    return graph;
}

static void deferred_weights_are_saved_inside_the_model(void **state) {
    (void)state;
    test_allocator counter;
    graft_arena storage;
    graft_string saved[2];
    test_allocator_init(&counter);
    graft_arena_init(&storage, NULL);
    for (int defers = 0; defers < 2; defers++) {
        graft_graph *graph = simplified_embedded(&counter.allocator, defers);
        graft_tensor tensor;
        assert_ok(graft_port_constant(graph, test_port(graph, "t"), &storage, &tensor, &test_error));
        assert_text(tensor.location, defers ? GRAFT_COMPUTED : "");
        graft_buffer buffer = {&storage};
        assert_ok(graft_save(graph, GRAFT_BINARY, graft_buffer_sink(&buffer), &test_error));
        graft_status status = GRAFT_ERR_NO_MEMORY;
        for (long attempt = 0; status == GRAFT_ERR_NO_MEMORY; attempt++) {
            counter.successes_left = attempt;
            status = graft_save_file(graph, "out.onnx", &test_error);
        }
        counter.successes_left = -1;
        assert_ok(status);
        assert_ok(graft_read_file("out.onnx", SIZE_MAX, &storage, &saved[defers], &test_error));
        assert_true(graft_string_equal(saved[defers], graft_buffer_string(&buffer)));
        graft_graph_destroy(graph);
    }
    assert_true(graft_string_equal(saved[0], saved[1]));
    graft_arena_release(&storage);
    assert_int_equal(counter.live_blocks, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {in_folder(its_bytes_are_given_on_request),
                                       in_folder(a_save_without_memory_writes_nothing),
                                       in_folder(deferred_weights_are_saved_inside_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
