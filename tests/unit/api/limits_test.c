/* Each limit of docs/limits.md: what is just within it works, and what is past it is refused in little memory
 * and time. */
#include "folders.h"
#include "graphs.h"

#include "analysis/sizes/expr.h"
#include "base/error.h"
#include "base/output.h"
#include "os/os.h"

#include <stdlib.h>

enum { MEMORY_CAP = 256 << 20 };

static graft_arena arena;
static graft_graph *graph;
static graft_error *const err = &test_error;
static size_t memory_held, most_memory_held;

/* What stands before each block. */
typedef union header {
    size_t size;
    long double alignment;
} header;

static void *capped_reallocate(void *user, void *block, size_t size) {
    header *start = block ? (header *)block - 1 : NULL;
    size_t others = memory_held - (start ? start->size : 0);
    (void)user;
    if (size > MEMORY_CAP - others || !(start = realloc(start, sizeof *start + size)))
        return NULL;
    start->size = size;
    memory_held = others + size;
    most_memory_held = GRAFT_MAX(memory_held, most_memory_held);
    return start + 1;
}

static void release(void *user, void *block) {
    header *start = (header *)block - 1;
    (void)user;
    memory_held -= start->size;
    free(start);
}

static const graft_allocator capped = {capped_reallocate, release};

#define FORMAT(...) graft_string_format(&arena, __VA_ARGS__).data

/* `count` times the piece, in which "#" stands for its number and "+" for the next. */
static const char *times(size_t count, const char *piece) {
    graft_buffer text = {&arena};
    for (size_t i = 0; i < count; i++) {
        for (const char *at = piece; *at; at++) {
            char number[GRAFT_NUMBER_SIZE];
            graft_string part = {at, 1};
            if (*at == '#' || *at == '+')
                part = (graft_string){number, (size_t)(graft_put_decimal(number, i + (*at == '+')) - number)};
            assert_true(graft_buffer_append(&text, part));
        }
    }
    assert_true(graft_buffer_append(&text, (graft_string){"", 1}));
    return text.bytes.items;
}

static graft_status load(const char *format, graft_string bytes) {
    return graft_load_buffer(bytes, &(graft_load_options){sizeof(graft_load_options), &capped, format},
                             &graph, err);
}

static graft_status parse(const char *format, const char *notation) {
    GRAFT_TRY(load(format, GRAFT_S("")));
    return graft_graph_parse(graph, graft_str(notation), err);
}

static graft_status run(const char *format, const char *notation, const char *pipeline) {
    assert_ok(parse(format, notation));
    return graft_pipeline_run(graph, pipeline, NULL, err);
}

static bool discard(void *user, const void *bytes, size_t size) {
    (void)user, (void)bytes, (void)size;
    return true;
}

static graft_status save(void) {
    return graft_save(graph, GRAFT_BINARY, (graft_sink){discard}, err);
}

/* ---- Files ---- */

static graft_status file_gibibytes(size_t count) {
    graft_os_file file;
    assert_false(graft_os_create("huge", &(graft_rights){0}, &file) ||
                 graft_os_seek(file, ((uint64_t)count << 30) - 1) || graft_os_write(file, "", 1) ||
                 graft_os_close(file));
    return graft_load_file("huge", &(graft_load_options){sizeof(graft_load_options), &capped}, &graph, err);
}

static graft_status message_gibibytes(size_t count) {
    char *bytes = calloc(count, 1 << 30);
    if (!bytes)
        test_skip("a 32-bit system has no object that large");
    graft_status status = load("graphdef", (graft_string){bytes, count << 30});
    free(bytes);
    return status;
}

/* The copies of a node share its bytes, so a small graph can make a huge file. */
static graft_status saved_mebibytes(size_t count) {
    const char *function = FORMAT(
        "signature { name: 'f' } node_def { name: 'n' op: 'NoOp' attr { key: '_blob' value { s: '%s' } } }",
        times(1 << 10, times(1 << 10, "x")));
    assert_ok(load("graphdef", graft_str(FORMAT("%s library { function { %s } }",
                                                times(count, "node { name: 'c#' op: 'f' }"), function))));
    assert_ok(graft_inline(graph, &(graft_inline_options){sizeof(graft_inline_options), true}, NULL, err));
    return save();
}

/* A node holds a FullTypeDef, which holds others. */
static graft_status text_depth(size_t depth) {
    return load("graphdef", graft_str(FORMAT("node { name: 'n' op: 'NoOp' experimental_type { %s %s } }",
                                             times(depth - 2, "args {"), times(depth - 2, "}"))));
}

static graft_status binary_depth(size_t depth) {
    enum { NODE_TAG = 1 << 3 | 2, TYPE_TAG = 7 << 3 | 2, ARGS_TAG = 2 << 3 | 2 };
    static const char fields[] = "\n\1n\22\4NoOp";
    char *end = (char *)graft_arena_alloc(&arena, depth + 4, 3) + (depth + 4) * 3, *start = end;
    for (size_t level = depth; level > 0; level--) {
        if (level == 1)
            memcpy(start -= sizeof fields - 1, fields, sizeof fields - 1);
        size_t size = (size_t)(end - start);
        *--start = (char)(size >> 7);
        *--start = (char)(size | 0x80);
        *--start = (char)(level == 1 ? NODE_TAG : level == 2 ? TYPE_TAG : ARGS_TAG);
    }
    return load("graphdef", (graft_string){start, (size_t)(end - start)});
}

static graft_status port_index(size_t index) {
    return load(
        "graphdef",
        graft_str(FORMAT("node { name: 'u' op: 'Op' } node { name: 'r' op: 'Op' input: 'u:%zu' }", index)));
}

#define SPLIT(count) "node { name: 's#' op: 'Split' attr { key: 'num_split' value { i: " count " } } }"

static graft_status output_count(size_t count) {
    return load("graphdef", graft_str(times(1, FORMAT(SPLIT("%zu"), count))));
}

static graft_status millions_of_outputs(size_t count) {
    return load("graphdef", graft_str(times(count, SPLIT("1000000"))));
}

static graft_status declared_elements(size_t count) {
    const char *constant = FORMAT(
        "node { name: 'k#' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } } attr { key: 'value' "
        "value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: %zu } } float_val: 1 } } } }",
        count);
    const char *product =
        "node { name: 'm' op: 'Mul' input: ['k0', 'k1'] attr { key: 'T' value { type: DT_FLOAT } } }";
    GRAFT_TRY(load("graphdef", graft_str(FORMAT("%s %s", times(2, constant), product))));
    GRAFT_TRY(graft_pipeline_run(graph, "cse, fuse(device=cpu), layout(preset=mkl), partition(ops=Mul)", NULL,
                                 err));
    return save();
}

static graft_status sparse_bytes(size_t size) {
    graft_tensor tensor;
    assert_ok(load("onnx", graft_str(FORMAT(
                               "ir_version: 8 opset_import { version: 17 } graph { sparse_initializer { "
                               "values { name: 'w' data_type: 2 dims: 1 "
                               "raw_data: 'v' } indices { data_type: 7 dims: 1 int64_data: 0 } dims: %zu } }",
                               size))));
    graft_arena storage;
    graft_arena_init(&storage, &capped);
    graft_status status = graft_port_constant(graph, test_port(graph, "w"), &storage, &tensor, err);
    graft_arena_release(&storage);
    return status;
}

static graft_status onnx_functions(size_t count) {
    assert_ok(parse("onnx", times(count, "function f# {};")));
    return save();
}

static graft_status onnx_call_depth(size_t depth) {
    assert_ok(parse("onnx", FORMAT("%s function f%zu { inputs(v); n = Neg(v); outputs(n) }",
                                   times(depth - 1, "function f# { inputs(v); n = f+(v); outputs(n) };"),
                                   depth - 1)));
    return save();
}

/* ---- Graphs and passes ---- */

static graft_status outputs_of_a_node(size_t count) {
    graft_node_spec spec = {sizeof spec, GRAFT_S("Op"), GRAFT_S("n"), .output_count = count};
    assert_ok(parse("graphdef", ""));
    return graft_node_add(graph, graft_main_region(), &spec, NULL, err);
}

static graft_status body_depth(size_t depth) {
    return parse("onnx", FORMAT("%s%s", times(depth, "n# = Op() body b {"), times(depth, "}")));
}

static graft_status backend_count(size_t count) {
    graft_backend *backends = graft_arena_alloc(&arena, count, sizeof *backends);
    for (size_t i = 0; i < count; i++)
        backends[i] = (graft_backend){sizeof *backends, FORMAT("b%zu", i)};
    assert_ok(parse("onnx", "inputs(x); y = Neg(x); outputs(y)"));
    return graft_partition(graph,
                           &(graft_partition_options){sizeof(graft_partition_options), backends, count}, err);
}

static graft_status prefix_length(size_t length) {
    graft_backend backend = GRAFT_BACKEND_INIT;
    graft_partition_options options = {sizeof options, &backend, 1, .name_prefix = times(length, "p")};
    assert_ok(parse("onnx", "inputs(x); y = Neg(x); outputs(y)"));
    return graft_partition(graph, &options, err);
}

static graft_status repeat_depth(size_t depth) {
    return run("graphdef", "", FORMAT("%s sort %s", times(depth, "repeat("), times(depth, ")")));
}

static graft_status remove_one(graft_graph *edited, graft_pass_context *context, graft_error *error) {
    graft_node_id node = graft_first_node(edited, graft_main_region());
    (void)context;
    return graft_nodes_remove(edited, &node, node.raw != 0, error);
}

/* The last round is the one that finds nothing to do. */
static graft_status repeat_rounds(size_t count) {
    graft_pipeline_options options = {sizeof options, &(graft_pass){"one", .run = remove_one}, 1};
    assert_ok(parse("graphdef", times(count - 1, "n# = Op();")));
    return graft_pipeline_run(graph, "repeat(one)", &options, err);
}

#define FUNCTION(name, nodes) "function { signature { name: '" name "' } " nodes " }"
#define CALL(name) "node_def { name: '" name "' op: 'f+' }"
#define LEAF "node_def { name: 'n' op: 'NoOp' }"

/* Functions of which each calls the next, down to one that holds `leaf`. */
static graft_status inline_nest(size_t depth, const char *function, const char *leaf) {
    const char *last = FORMAT(FUNCTION("f%zu", "%s"), depth, leaf);
    assert_ok(load("graphdef", graft_str(FORMAT("node { name: 'c' op: 'f0' } library { %s %s }",
                                                times(depth, function), last))));
    GRAFT_TRY(graft_pipeline_run(graph, "inline(all)", NULL, err));
    assert_int_equal(graft_graph_count(graph).functions, 0);
    return GRAFT_OK;
}

static graft_status doubling_calls(size_t depth) {
    return inline_nest(depth, FUNCTION("f#", CALL("a") CALL("b")), LEAF);
}

static graft_status doubling_wide_calls(size_t depth) {
    return inline_nest(depth, FUNCTION("f#", CALL("a") CALL("b")),
                       "node_def { name: 'n' op: 'Split' attr { key: 'num_split' value { i: 100000 } } }");
}

/* The output is quadratic in the depth, since each call adds to the names. Memory must be no worse. */
static graft_status nested_calls(size_t depth) {
    most_memory_held = 0;
    GRAFT_TRY(inline_nest(depth, FUNCTION("f#", LEAF CALL("a")), LEAF));
    assert_in_range(most_memory_held, 1, 32 * test_save(graph, &arena).size);
    assert_int_equal(graft_graph_count(graph).nodes, depth + 2);
    for (size_t level = 0; level <= depth; level++)
        test_node(graph, FORMAT("c/%sn", times(level, "a/")));
    return GRAFT_OK;
}

static graft_status stage_count(size_t count) {
    return run("graphdef",
               FORMAT("n0 = Placeholder() {dtype = float32, shape = (2)}; %s",
                      times(count, "n+ = Neg(n#) {T = float32};")),
               FORMAT("partition(stages=%zu)", count));
}

/* ---- Shapes and folding, where nothing fails: these say GRAFT_ERR_LIMIT if graft has given up ---- */

static graft_status give_up_if(bool has_given_up) {
    return has_given_up ? graft_fail(err, GRAFT_ERR_LIMIT, "given up") : GRAFT_OK;
}

/* The length of the vector y. */
static graft_status infer_y(void) {
    graft_shapes *shapes;
    graft_inferred found;
    assert_ok(graft_shapes_create(graph, &shapes, err));
    assert_ok(graft_shapes_of(shapes, test_port(graph, "y"), &arena, &found, err));
    graft_shapes_destroy(shapes);
    return give_up_if(found.shape.rank != 1 || found.sizes[0].kind == GRAFT_SIZE_DYNAMIC);
}

/* The nodes make y from the vector x0, whose length is n. */
static graft_status infer_length(const char *nodes) {
    assert_ok(parse("onnx", "inputs(x0: float32)"));
    assert_ok(graft_port_set_shape(graph, test_port(graph, "x0"), GRAFT_S("n"), err));
    assert_ok(graft_graph_parse(graph, graft_str(nodes), err));
    return infer_y();
}

static graft_status followed_elements(size_t count) {
    return infer_length(
        FORMAT("s = Shape(x0); c = Concat(%s s) {axis = 0}; i = Constant() {value = int64(1)[0]};"
               "g = Gather(c, i); y = ConstantOfShape(g)",
               times(count - 1, "s, ")));
}

static graft_status expression_factors(size_t count) {
    return infer_length(FORMAT("s0 = Shape(x0); %s y = ConstantOfShape(s%zu)",
                               times(count - 1, "s+ = Mul(s#, s0);"), count - 1));
}

static graft_status expression_terms(size_t count) {
    assert_ok(parse("onnx", FORMAT("%s y = Concat(%s x0) {axis = 0}", times(count, "inputs(x#: float32);"),
                                   times(count - 1, "x+, "))));
    for (size_t i = 0; i < count; i++)
        assert_ok(graft_port_set_shape(graph, test_port(graph, FORMAT("x%zu", i)),
                                       graft_str(FORMAT("n%zu", i)), err));
    return infer_y();
}

/* Written out, the size doubles with each step. */
static graft_status expression_steps(size_t count) {
    return infer_length(
        FORMAT("s0 = Shape(x0); k = Constant() {value = int64(1)[3]}; %s y = ConstantOfShape(s%zu)",
               times(count, "q# = Div(s#, k); m# = Min(q#, k); s+ = Mul(m#, q#);"), count));
}

static graft_status expression_count(size_t count) {
    graft_arena storage;
    graft_arena_init(&storage, &capped);
    graft_exprs pool = {&storage};
    graft_expr n = graft_named_symbol(&pool, GRAFT_S("n"), (graft_bounds){0, INT32_MAX}), sum = n;
    for (size_t i = 1; i <= count; i++)
        sum = graft_add(&pool, n, graft_number(&pool, (int64_t)i));
    graft_arena_release(&storage);
    assert_false(pool.out_of_memory);
    return give_up_if(!sum);
}

static bool has_op(const char *op) {
    graft_node_id node = graft_first_node(graph, graft_main_region());
    while (node.raw && !graft_string_is(graft_node_op(graph, node), op))
        node = graft_next_node(graph, node);
    return node.raw;
}

/* `count` vectors of this many floats, all different, which `reader` takes from c# to r#. */
static graft_status fold_fills(size_t count, size_t length, const char *reader) {
    const char *fill =
        FORMAT("c# = ConstantOfShape(s) {value = float32(1)[#.5]}; %s y+ = Max(y#, r#);", reader);
    assert_ok(run("onnx",
                  FORMAT("inputs(y0: float32); s = Constant() {value = int64(1)[%zu]};"
                         "i = Constant() {value = int64(1)[0]}; %s outputs(y%zu)",
                         length, times(count, fill), count),
                  "fold"));
    return give_up_if(has_op("ConstantOfShape"));
}

#define KEEP_WHOLE "r# = Max(c#, y0);"
#define TAKE_ONE "r# = Gather(c#, i);"

static graft_status folded_kibibytes(size_t size) {
    return fold_fills(1, size * 256, KEEP_WHOLE);
}

static graft_status mebibytes_in_one_fold(size_t size) {
    return fold_fills(1, size << 18, TAKE_ONE);
}

static graft_status mebibytes_of_growth(size_t size) {
    return fold_fills(size * 16, 64 * 256, KEEP_WHOLE);
}

static graft_status mebibytes_in_all_folds(size_t size) {
    return fold_fills(size / 16, 16 << 18, TAKE_ONE);
}

/* Each Max goes only once its operands have been merged, which takes the removal of the Max before. */
static graft_status simplifying_rounds(size_t count) {
    assert_ok(run("onnx",
                  FORMAT("inputs(a0: float32); b0 = Identity(a0); %s outputs(a%zu)",
                         times(count, "p# = Sin(a#); b+ = Sin(b#); a+ = Max(p#, b+);"), count),
                  "simplify"));
    return give_up_if(has_op("Max"));
}

/* ---- Rules ---- */

static graft_status rewrite(const char *rules) {
    return run("graphdef", "x = In(); n = Op(x) {v = [1]}", FORMAT("rewrite(text=\"%s\")", rules));
}

static graft_status rule_file_size(size_t size) {
    test_write_file("rules", FORMAT("%*s", (int)size, "rule r { n = A(x) => n = x }"));
    return run("graphdef", "", "rewrite(rules=rules)");
}

static graft_status pattern_nodes(size_t count) {
    return rewrite(FORMAT("rule r { %s => n%zu = n0 }", times(count, "n+ = A(n#);"), count));
}

static graft_status rule_names(size_t count) {
    return rewrite(FORMAT("rule r { n = A(%s x) => n = x }", times(count - 2, "x#, ")));
}

static graft_status value_depth(size_t depth) {
    return rewrite(FORMAT("rule r { n = A(x) => n = B(x) {v = %s n.v %s} }", times(depth - 1, "["),
                          times(depth - 1, "]")));
}

static graft_status rule_outputs(size_t count) {
    return rewrite(FORMAT("rule r { n = Op(x) => m = A(x) -> %zu; n = B(m) }", count));
}

static graft_status rewrite_count(size_t count) {
    return run("graphdef", "x = In(); n = Op0(x)",
               FORMAT("rewrite(limit=100, text=\"%s\")",
                      times(count, "rule r# { n = Op#(x) => m = A(x); n = Op+(m) } ")));
}

static graft_status endless_growth(size_t count) {
    return rewrite(FORMAT("rule r { n = Op(m0) => %s n = Op(m%zu) }", times(count, "m+ = A(m#);"), count));
}

static graft_status double_often(size_t count, const char *rule) {
    return rewrite(FORMAT("rule first { n = Op(x) => n = Op0(x) {n.v} } %s", times(count, rule)));
}

static graft_status doubling_inputs(size_t count) {
    return double_often(count, "rule r# { n = Op#(in...) => n = Op+(in..., in...) } ");
}

static graft_status doubling_lists(size_t count) {
    return double_often(count, "rule r# { n = Op#(x) => n = Op+(x) {v = [n.v, n.v]} } ");
}

static graft_status operand_orders(size_t depth) {
    return run("graphdef", FORMAT("n0 = In(); %s", times(depth, "n+ = Op(n#, n#);")),
               FORMAT("rewrite(text=\"rule r { %s where op(n1) == 1 => n%zu = n0 }\")",
                      times(depth, "n+ = commutative Op(n#, _);"), depth));
}

static const struct limit {
    const char *name;
    graft_status (*attempt)(size_t amount);
    size_t within, past; /* 0 where trying would take too much, or there is no limit. */
    graft_status status;
    const char *message;
} limits[] = {
#define LIMIT(attempt, ...)                                                                                  \
    { #attempt, attempt, __VA_ARGS__ }
    LIMIT(file_gibibytes, 0, 8, GRAFT_ERR_LIMIT, "larger than the limit"),
    LIMIT(message_gibibytes, 0, 2, GRAFT_ERR_LIMIT, "2 GiB"),
    LIMIT(saved_mebibytes, 2047, 2048, GRAFT_ERR_LIMIT, "2 GiB"),
    LIMIT(text_depth, 100, 101, GRAFT_ERR_LIMIT, "100 deep"),
    LIMIT(binary_depth, 100, 101, GRAFT_ERR_LIMIT, "100 deep"),
    LIMIT(port_index, 4194000, 4195000, GRAFT_ERR_LIMIT, "the limit for a file of this size"),
    LIMIT(output_count, 4194000, (1 << 24) + 1, GRAFT_ERR_LIMIT, "16777216"),
    LIMIT(millions_of_outputs, 4, 5, GRAFT_ERR_LIMIT, "the limit for a file of this size"),
    LIMIT(declared_elements, SIZE_MAX / 16 + 1, 0),
    LIMIT(sparse_bytes, 64 << 20, 65 << 20, GRAFT_ERR_UNSUPPORTED, "when dense"),
    LIMIT(onnx_functions, 10000, 10001, GRAFT_ERR_LIMIT, "ONNX allows 10000"),
    LIMIT(onnx_call_depth, 100, 101, GRAFT_ERR_LIMIT, "100 deep"),
    LIMIT(outputs_of_a_node, 1 << 24, (1 << 24) + 1, GRAFT_ERR_LIMIT, "16777216"),
    LIMIT(body_depth, 32, 33, GRAFT_ERR_LIMIT, "32 deep"),
    LIMIT(backend_count, 32, 33, GRAFT_ERR_LIMIT, "32 back ends"),
    LIMIT(stage_count, 256, 257, GRAFT_ERR_LIMIT, "the limit is 256"),
    LIMIT(prefix_length, 64, 65, GRAFT_ERR_LIMIT, "64 bytes"),
    LIMIT(repeat_depth, 8, 9, GRAFT_ERR_ARGUMENT, "nests no deeper"),
    LIMIT(repeat_rounds, 32, 33, GRAFT_ERR_LIMIT, "32 rounds"),
    LIMIT(doubling_calls, 8, 24, GRAFT_ERR_LIMIT, "16777216 nodes"),
    LIMIT(doubling_wide_calls, 3, 10, GRAFT_ERR_LIMIT, "2 GiB of names and edges"),
    LIMIT(nested_calls, 1000, 50000, GRAFT_ERR_LIMIT, "2 GiB of names and edges"),
    LIMIT(followed_elements, 128, 129, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(expression_factors, 6, 7, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(expression_terms, 16, 17, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(expression_steps, 2, 1000, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(expression_count, 1000, (1 << 20) + 1, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(folded_kibibytes, 99, 100, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(mebibytes_in_one_fold, 31, 33, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(mebibytes_of_growth, 128, 512, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(mebibytes_in_all_folds, 512, 16384, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(simplifying_rounds, 33, 34, GRAFT_ERR_LIMIT, "given up"),
    LIMIT(rule_file_size, 16 << 20, (16 << 20) + 1, GRAFT_ERR_LIMIT, "16 MiB"),
    LIMIT(pattern_nodes, 32, 33, GRAFT_ERR_INVALID, "at most 32 nodes"),
    LIMIT(rule_names, 64, 65, GRAFT_ERR_INVALID, "at most 64 names"),
    LIMIT(value_depth, 16, 17, GRAFT_ERR_INVALID, "16 deep"),
    LIMIT(rule_outputs, 65535, 65536, GRAFT_ERR_INVALID, "number of outputs"),
    LIMIT(rewrite_count, 100, 101, GRAFT_ERR_LIMIT, "after 100 rewrites"),
    LIMIT(endless_growth, 0, 30, GRAFT_ERR_LIMIT, "do not settle"),
    LIMIT(doubling_inputs, 17, 18, GRAFT_ERR_LIMIT, "65536 inputs"),
    LIMIT(doubling_lists, 16, 17, GRAFT_ERR_LIMIT, "65536 items"),
    LIMIT(operand_orders, 8, 21, GRAFT_ERR_LIMIT, "orders of operands"),
};

static void clear(void) {
    graft_graph_destroy(graph);
    graph = NULL;
    graft_arena_release(&arena);
}

static void check_limit(void **state) {
    const struct limit *limit = *state;
    for (int is_past = 0; is_past < 2; is_past++) {
        size_t amount = is_past ? limit->past : limit->within;
        clear();
        if (amount)
            assert_fails(limit->attempt(amount), is_past ? limit->status : GRAFT_OK, limit->message);
    }
}

int main(void) {
    graft_arena_init(&arena, NULL);
    if (test_enter_folder(NULL))
        return 1;
    int failed = run_table(limits, check_limit);
    clear();
    return failed + test_leave_folder(NULL);
}
