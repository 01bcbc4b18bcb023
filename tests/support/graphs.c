#include "graphs.h"

#include "base/output.h"
#include "base/table.h"

static graft_status describe(void *state, const graft_graph *graph, graft_node_id node, graft_arena *scratch,
                             graft_node_facts *facts, graft_error *err) {
    static const graft_type ref = GRAFT_TYPE_FLOAT32 | GRAFT_TYPE_REF;
    static const struct {
        const char *op;
        uint32_t traits;
    } ops[] = {
        {"In", GRAFT_TRAIT_INPUT},
        {"Default", GRAFT_TRAIT_INPUT},
        {"Const", GRAFT_TRAIT_CONSTANT},
        {"Identity", GRAFT_TRAIT_IDENTITY},
        {"NoOp", GRAFT_TRAIT_NO_OP},
        {"Var", GRAFT_TRAIT_STATEFUL},
        {"Assign", GRAFT_TRAIT_STATEFUL},
        {"Ref", GRAFT_TRAIT_STATEFUL},
        {"Enqueue", GRAFT_TRAIT_BLOCKING},
        {"Dequeue", GRAFT_TRAIT_BLOCKING},
        {"Switch", GRAFT_TRAIT_SWITCH},
        {"Merge", GRAFT_TRAIT_MERGE},
        {"Enter", GRAFT_TRAIT_ENTER},
        {"Invariant", GRAFT_TRAIT_ENTER | GRAFT_TRAIT_INVARIANT},
        {"Exit", GRAFT_TRAIT_EXIT},
        {"NextIteration", GRAFT_TRAIT_NEXT_ITERATION},
        {"LoopCond", GRAFT_TRAIT_LOOP_CONDITION},
        {"Call", GRAFT_TRAIT_CALL},
        {"Mystery", GRAFT_TRAIT_UNKNOWN},
        {"Random", GRAFT_TRAIT_RANDOM},
    };
    (void)state, (void)scratch, (void)err;
    graft_string op = graft_node_op(graph, node);
    for (size_t i = 0; i < GRAFT_COUNT(ops); i++)
        if (graft_string_is(op, ops[i].op))
            facts->traits = ops[i].traits;
    if (graft_node_input_count(graph, node))
        facts->traits &= ~(uint32_t)GRAFT_TRAIT_CONSTANT;
    facts->knows_output_count = graft_string_is(op, "NoOp");
    if (graft_string_is(op, "Ref"))
        *facts = (graft_node_facts){facts->traits, true, 1, &ref};
    return GRAFT_OK;
}

static graft_status constant(void *state, const graft_graph *graph, graft_node_id node, graft_arena *storage,
                             graft_tensor *tensor, graft_error *err) {
    graft_attr size;
    (void)state;
    graft_status status = graft_node_attr(graph, node, graft_str("size"), storage, &size, err);
    bool has_size = status == GRAFT_OK && size.kind == GRAFT_ATTR_INT && size.count;
    *tensor = (graft_tensor){GRAFT_TYPE_UINT8, {has_size, has_size ? size.as.ints : NULL}};
    return status == GRAFT_ERR_NOT_FOUND ? GRAFT_OK : status;
}

static graft_status loop_name(void *state, const graft_graph *graph, graft_node_id enter,
                              graft_arena *storage, graft_string *name, graft_error *err) {
    graft_attr loop;
    (void)state;
    graft_status status = graft_node_attr(graph, enter, graft_str("loop"), storage, &loop, err);
    if (status == GRAFT_OK && loop.kind == GRAFT_ATTR_STRING && loop.count)
        *name = loop.as.strings[0];
    return status == GRAFT_ERR_NOT_FOUND ? GRAFT_OK : status;
}

const graft_dialect test_dialect = {sizeof(graft_dialect),
                                    "test",
                                    GRAFT_DIALECT_NAMES_NODES | GRAFT_DIALECT_ON_DEMAND |
                                        GRAFT_DIALECT_DROPS_PARALLEL_CONTROL,
                                    describe,
                                    .constant = constant,
                                    .loop_name = loop_name};

graft_graph *test_parse_with(const char *text, const graft_dialect *dialect,
                             const graft_allocator *allocator) {
    graft_graph_options options = {sizeof options, allocator, dialect};
    graft_graph *graph;
    assert_ok(graft_graph_create(&options, &graph, &test_error));
    assert_ok(graft_graph_parse(graph, graft_str(text), &test_error));
    return graph;
}

graft_graph *test_parse(const char *text) {
    return test_parse_with(text, &test_dialect, NULL);
}

graft_graph *test_parse_model(const char *format, const char *text) {
    graft_load_options options = {sizeof options, .format = format};
    graft_graph *graph;
    assert_ok(graft_model_create(&options, &graph, &test_error));
    assert_ok(graft_graph_parse(graph, graft_str(text), &test_error));
    return graph;
}

graft_node_id test_node(const graft_graph *graph, const char *name) {
    graft_node_id node = graft_find_node(graph, graft_main_region(), graft_str(name));
    if (!node.raw)
        fail_msg("no node is named %s", name);
    return node;
}

graft_port test_port(const graft_graph *graph, const char *name) {
    graft_port port;
    assert_ok(graft_find_port(graph, graft_main_region(), graft_str(name), &port, &test_error));
    return port;
}

void test_declare(graft_graph *graph, const char *inputs, const char *outputs) {
    graft_string names[2][16], rest[2] = {graft_str(inputs), graft_str(outputs)};
    graft_signature signature = {sizeof signature, names[0], 0, names[1], 0};
    while (graft_string_split(&rest[0], ',', &names[0][signature.input_count]))
        signature.input_count++;
    while (graft_string_split(&rest[1], ',', &names[1][signature.output_count]))
        signature.output_count++;
    if (inputs || outputs)
        assert_ok(graft_graph_declare(graph, &signature, &test_error));
}

graft_string test_print(const graft_graph *graph, uint32_t flags, graft_arena *storage) {
    graft_buffer text = {storage};
    assert_ok(graft_graph_print(graph, flags, graft_buffer_sink(&text), &test_error));
    assert_true(graft_buffer_append(&text, (graft_string){"", 1}));
    return (graft_string){text.bytes.items, text.bytes.count - 1};
}

graft_string test_save(const graft_graph *graph, graft_arena *storage) {
    graft_buffer bytes = {storage};
    assert_ok(graft_save(graph, GRAFT_BINARY, graft_buffer_sink(&bytes), &test_error));
    return graft_buffer_string(&bytes);
}

graft_graph *test_reload(graft_graph *graph, graft_arena *storage) {
    graft_string bytes = test_save(graph, storage);
    graft_graph_destroy(graph);
    assert_ok(graft_load_buffer(bytes, NULL, &graph, &test_error));
    return graph;
}

void test_check_graph(const graft_graph *graph, uint32_t flags, const char *expected, const char *file,
                      int line) {
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    test_check_status(graft_graph_verify(graph, &test_error), GRAFT_OK, "", file, line);
    test_check_text(test_print(graph, flags | GRAFT_PRINT_ONE_LINE, &storage), expected, file, line);
    graft_arena_release(&storage);
}

static void append(graft_buffer *text, const char *before, graft_string piece) {
    assert_true(graft_buffer_append(text, graft_str(before)) && graft_buffer_append(text, piece));
}

graft_string test_describe_plan(const graft_graph *graph, const graft_plan *plan, bool ports,
                                graft_arena *storage) {
    graft_buffer text = {storage};
    const graft_segment *segment;
    for (size_t i = 0; (segment = graft_plan_segment(plan, i)); i++) {
        for (size_t j = 0; j < segment->node_count; j++)
            append(&text, j ? "," : i ? " {" : "{", graft_node_label(graph, segment->nodes[j]));
        append(&text, "}", graft_str(ports ? "[" : ""));
        for (size_t j = 0; ports && j < segment->input_count; j++)
            append(&text, j ? "," : "", graft_port_label(graph, segment->inputs[j], storage));
        append(&text, "", graft_str(ports ? " > " : ""));
        for (size_t j = 0; ports && j < segment->output_count; j++)
            append(&text, j ? "," : "", graft_port_label(graph, segment->outputs[j], storage));
        append(&text, "", graft_str(ports ? "]" : ""));
    }
    return graft_buffer_string(&text);
}

graft_string test_snapshot(const graft_graph *graph, graft_arena *storage) {
    graft_buffer text = {storage};
    assert_ok(graft_graph_verify(graph, &test_error));
    assert_ok(graft_graph_print(graph, 0, graft_buffer_sink(&text), &test_error));
    /* Some graphs have no format, or hold what theirs cannot. */
    graft_buffer file = {storage};
    graft_save(graph, GRAFT_BINARY, graft_buffer_sink(&file), NULL);
    append(&text, "file hash ",
           graft_string_format(storage, "%u", graft_hash(graft_buffer_string(&file), 0)));
    assert_true(graft_buffer_append(&text, (graft_string){"", 1}));
    return graft_str(text.bytes.items);
}

/* One run, with `successes` allocations allowed, or all if that is negative. False if none failed. */
static bool try_job(const test_job *job, long successes, bool fails_once, graft_string *result,
                    graft_arena *storage) {
    test_allocator counter;
    test_allocator_init(&counter);
    graft_graph *graph = job->set_up(job->user, &counter.allocator);
    graft_string before = test_snapshot(graph, storage);
    counter.successes_left = successes;
    counter.fails_once = fails_once;
    graft_status status = job->run(job->user, graph);
    counter.successes_left = -1;
    if (counter.has_failed && status != GRAFT_OK) {
        assert_fails(status, GRAFT_ERR_NO_MEMORY, "memory");
        assert_text(test_snapshot(graph, storage), before.data);
        status = job->run(job->user, graph);
    }
    assert_ok(status);
    *result = test_snapshot(graph, storage);
    if (job->tear_down)
        job->tear_down(job->user);
    graft_graph_destroy(graph);
    assert_int_equal(counter.live_blocks, 0);
    return counter.has_failed;
}

void test_fail_allocations(const test_job *job) {
    graft_arena kept, scratch;
    graft_arena_init(&kept, NULL);
    graft_arena_init(&scratch, NULL);
    graft_string expected, result;
    try_job(job, -1, false, &expected, &kept);
    for (long attempt = 0; try_job(job, attempt / 2, attempt % 2, &result, &scratch); attempt++) {
        assert_text(result, expected.data);
        graft_arena_release(&scratch);
    }
    graft_arena_release(&scratch);
    graft_arena_release(&kept);
}

typedef struct parsed_job {
    const char *text;
    graft_status (*operation)(graft_graph *graph);
} parsed_job;

static graft_graph *parse_job(void *job, const graft_allocator *allocator) {
    return test_parse_with(((parsed_job *)job)->text, &test_dialect, allocator);
}

static graft_status run_parsed_job(void *job, graft_graph *graph) {
    return ((parsed_job *)job)->operation(graph);
}

void test_out_of_memory(const char *text, graft_status (*operation)(graft_graph *graph)) {
    test_fail_allocations(&(test_job){parse_job, run_parsed_job, .user = &(parsed_job){text, operation}});
}
