#include "fuzz.h"

graft_error fuzz_error;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    fuzz((graft_string){(const char *)data, size}, &storage);
    graft_arena_release(&storage);
    return 0;
}

static const char graphdef_text[] =
    "x = Placeholder() {dtype = float32, shape = (1, 4, 4, 1)}; p = Placeholder() {dtype = bool};"
    "w = Const() {dtype = float32, value = float32(1, 1, 1, 1)[2]}; b = Const(^x) {dtype = float32, value = "
    "float32(1)[0.5]};"
    "c = Conv2D(x, w) {T = float32, strides = [1, 1, 1, 1], padding = \"SAME\"}; s = BiasAdd(c, b, ^w) {T = "
    "float32};"
    "r = Relu(s) {T = float32}; m = MaxPool(r) {T = float32}; g = MaxPoolGrad(r, m, x) {T = float32};"
    "n = Neg(g, ^c) {T = float32} @\"/cpu:0\"; o = Neg(n) {T = float32} @\"/cpu:0\"; u = Unique(o) {T = "
    "float32};"
    "f = Switch(u, p) {T = float32}; t = Mul(f:1, f:1) {T = float32}; j = Merge(f, t) {T = float32, N = 2};"
    "z = Placeholder() {dtype = float32, shape = (?, 4, 6)}; k = Const() {dtype = int32, value = int32(3)[2, "
    "0, 1]};"
    "v = Transpose(z, k) {T = float32}; h = Shape(v) {T = float32}; e = Reshape(z, h) {T = float32};"
    "l = Const() {dtype = int32, value = int32()[0]}; q = Split(l, e) {T = float32, num_split = 2};"
    "d = ConcatV2(q:1, q, l) {T = float32, N = 2};"
    "a = AddV2(j, m) {T = float32}; function f { inputs(v: float32); n = Neg(v) {T = float32}; o = Neg(n) {T "
    "= float32}; outputs(o) }";

static const char onnx_text[] =
    "inputs(x: float32, p: bool, z: float32); w = Constant() {value = float32(1, 1, 1, 1)[2]};"
    "c = Conv(x, w) {strides = [1, 1]}; r = Relu(c); m = MaxPool(r) {kernel_shape = [2, 2]}; n = Neg(m);"
    "o = Neg(n); k = Clip(o, _, w); i = Identity(k); t = Mul(i, i);"
    "v = Transpose(z) {perm = [2, 0, 1]}; h = Shape(v); f = Reshape(z, h); q = Split(f) {num_outputs = 2} -> "
    "(q, u);"
    "d = Concat(u, q) {axis = 0}; g = Constant() {value = float32(4, 2)[1, 0.5]}; _ = MatMul(d, g) -> (j);"
    "y = If(p) body then_branch { a = Neg(t); b = Neg(a); outputs(b) } body else_branch { e = Abs(r); "
    "outputs(e) }; outputs(y, m, j)";

graft_graph *fuzz_sample_graph(size_t index) {
    graft_load_options format = {sizeof format, .format = index ? "onnx" : "graphdef"};
    graft_graph *graph;
    REQUIRE(SUCCEEDS(graft_model_create(&format, &graph, &fuzz_error)) &&
            SUCCEEDS(graft_graph_parse(graph, graft_str(index ? onnx_text : graphdef_text), &fuzz_error)));
    graft_input_sizes sizes = {sizeof sizes, &GRAFT_S("z=batch,4,width"), index};
    REQUIRE(SUCCEEDS(graft_graph_set_sizes(graph, &sizes, &fuzz_error)));
    return graph;
}

void fuzz_shapes(const graft_graph *graph, graft_arena *storage) {
    graft_shapes *shapes;
    const graft_shape_loss *losses;
    graft_inferred found;
    size_t count;
    REQUIRE(SUCCEEDS(graft_shapes_create(graph, &shapes, &fuzz_error)));
    graft_shapes_check(shapes, &fuzz_error);
    graft_shapes_losses(shapes, storage, &losses, &count, &fuzz_error);
    for (graft_node_id node = graft_first_node(graph, graft_main_region()); node.raw;
         node = graft_next_node(graph, node))
        if (graft_node_output_count(graph, node) &&
            SUCCEEDS(graft_shapes_of(shapes, (graft_port){node}, storage, &found, &fuzz_error)))
            for (int64_t axis = 0; axis < found.shape.rank; axis++)
                REQUIRE(found.sizes[axis].text.size && found.shape.dims[axis] >= -1);
    graft_shapes_destroy(shapes);
}

void fuzz_reload(const graft_graph *graph, graft_encoding encoding, graft_arena *storage) {
    graft_load_options options = {sizeof options, .format = graft_graph_format(graph),
                                  .allow_incomplete = true};
    graft_buffer saved = {storage};
    graft_graph *again;
    REQUIRE(SUCCEEDS(graft_graph_verify(graph, &fuzz_error)));
    if (!SUCCEEDS(graft_save(graph, encoding, graft_buffer_sink(&saved), &fuzz_error)))
        return;
    REQUIRE(SUCCEEDS(graft_load_buffer(graft_buffer_string(&saved), &options, &again, &fuzz_error)));
    REQUIRE(SUCCEEDS(graft_graph_verify(again, &fuzz_error)));
    graft_graph_destroy(again);
}

static bool supports_most(void *seed, const graft_graph *graph, graft_node_id node, const char **reason) {
    (void)reason;
    return graft_hash(graft_node_op(graph, node), *(uint32_t *)seed) % 4 != 0;
}

void fuzz_lower(graft_graph *graph, uint32_t seed) {
    graft_backend backend = {sizeof backend, .supports = supports_most, .user = &seed};
    graft_simplify_options options = {sizeof options, .backends = &backend, .backend_count = 1};
    graft_lower(graph, &options, NULL, &fuzz_error);
}

void fuzz_passes(graft_graph *graph, uint32_t seed) {
    static const char *const passes[] = {"sort",
                                         "dedupe-control",
                                         "prune",
                                         "remove-identity",
                                         "cse",
                                         "inline",
                                         "inline(all)",
                                         "simplify",
                                         "fold(exact)",
                                         "fuse(device=cpu)",
                                         "layout(preset=mkl)",
                                         "dedupe-ports",
                                         "partition(strategy=connected)",
                                         "partition(max-size=2)",
                                         "partition(stages=2)",
                                         "lower(except=[Relu, Gemm, Split])",
                                         "infer-shapes",
                                         "calibrate"};
    for (uint32_t step = 0; step < seed % 4; step++) {
        graft_pipeline_run(graph, passes[graft_hash_number(seed * 4 + step) % GRAFT_COUNT(passes)], NULL,
                           &fuzz_error);
        REQUIRE(SUCCEEDS(graft_graph_verify(graph, &fuzz_error)));
    }
}

bool fuzz_partition(graft_graph *graph, uint32_t seed) {
    graft_backend backend = {sizeof backend, .supports = supports_most, .user = &seed};
    graft_partition_options options = {sizeof options, &backend, 1, seed % 3};
    graft_plan *plan;
    if (!SUCCEEDS(graft_plan_create(graph, &options, &plan, &fuzz_error)))
        return false;
    REQUIRE(SUCCEEDS(graft_plan_apply(plan, graph, &fuzz_error)) &&
            SUCCEEDS(graft_graph_verify(graph, &fuzz_error)));
    graft_plan_destroy(plan);
    REQUIRE(SUCCEEDS(graft_plan_create(graph, &options, &plan, &fuzz_error)) &&
            !graft_plan_segment_count(plan));
    graft_plan_destroy(plan);
    return true;
}
