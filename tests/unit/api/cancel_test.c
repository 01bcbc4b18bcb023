/* Each long call, cancelled at each time that it asks: nothing changes, in the graph or on the disk.
 * Each also says how far it has come. */
#include "folders.h"
#include "graphs.h"

#include "base/error.h"
#include "base/output.h"

#define MODEL                                                                                                \
    "x = Placeholder() {dtype = float32, shape = (2, 2)}; a = Neg(x) {T = float32}; b = Erf(a) {T = "        \
    "float32};"                                                                                              \
    "c = Neg(b) {T = float32}"

static graft_arena arena;
static graft_error *const err = &test_error;
static size_t asked, answers_to_go_on;

static bool is_requested(void *user) {
    (void)user;
    return asked++ >= answers_to_go_on;
}

static const char *awaited;
static bool has_heard;

static void progress(void *user, const char *what, uint64_t done, uint64_t total) {
    (void)user;
    assert_true(!total || done <= total);
    has_heard |= !strcmp(what, awaited);
}

static const graft_cancel cancel = {is_requested, .progress = progress};

static graft_status load_bytes(graft_string bytes) {
    graft_graph *loaded;
    graft_load_options options = {sizeof options, .cancel = cancel};
    graft_status status = graft_load_buffer(bytes, &options, &loaded, err);
    assert_int_equal(loaded != NULL, status == GRAFT_OK);
    graft_graph_destroy(loaded);
    return status;
}

/* `node` is a format for the text of one node, which takes its number. */
static graft_status load_many(const char *start, const char *node, const char *end) {
    graft_buffer text = {&arena};
    assert_true(graft_buffer_append(&text, graft_str(start)));
    for (int i = 0; i < 9000; i++)
        assert_true(graft_buffer_append(&text, graft_string_format(&arena, node, i)));
    assert_true(graft_buffer_append(&text, graft_str(end)));
    return load_bytes(graft_buffer_string(&text));
}

static graft_status load_graphdef(graft_graph *graph) {
    (void)graph;
    return load_many("", "node { name: 'n%d' op: 'NoOp' }", "");
}

static graft_status load_onnx(graft_graph *graph) {
    (void)graph;
    return load_many("ir_version: 8 opset_import { domain: 'my' version: 1 } graph {",
                     "node { output: 'n%d' op_type: 'Op' domain: 'my' }", "}");
}

static graft_status partition(graft_graph *graph) {
    graft_backend backend = {sizeof backend, .except = "Erf"};
    return graft_partition(graph, &(graft_partition_options){sizeof(graft_partition_options), &backend, 1},
                           err);
}

static graft_status run_passes(graft_graph *graph) {
    return graft_pipeline_run(graph, "partition(except=Erf), inline, prune", NULL, err);
}

static graft_status rewrite(graft_graph *graph) {
    graft_rules *rules;
    assert_ok(graft_rules_parse(GRAFT_S("rule r { n = Neg(x) => n = Abs(x) {n.*} }"), NULL, &rules, err));
    graft_status status = graft_rewrite(graph, rules, NULL, err);
    graft_rules_destroy(rules);
    return status;
}

static graft_status lower(graft_graph *graph) {
    graft_backend backend = {sizeof backend, .ops = "Mul,Erf"};
    return graft_lower(
        graph,
        &(graft_simplify_options){sizeof(graft_simplify_options), .backends = &backend, .backend_count = 1},
        NULL, err);
}

static graft_status cut_stages(graft_graph *graph) {
    return graft_pipeline_run(graph, "partition(stages=2)", NULL, err);
}

static graft_status save_to_sink(graft_graph *graph) {
    return graft_save(graph, GRAFT_BINARY, graft_buffer_sink(&(graft_buffer){&arena}), err);
}

static graft_status save_to_stream(graft_graph *graph) {
    return graft_save_stream(graph, GRAFT_TEXT, graft_buffer_sink(&(graft_buffer){&arena}), err);
}

static graft_status replace_file(graft_graph *graph) {
    return graft_save_file(graph, "old.pb", err);
}

static graft_status save_folder(graft_graph *graph) {
    graft_graph *saved_model;
    graft_string text = GRAFT_S("meta_graphs { graph_def { node { name: 'n' op: 'NoOp' } } }");
    (void)graph;
    assert_ok(graft_load_buffer(text, NULL, &saved_model, err));
    graft_graph_set_cancel(saved_model, cancel);
    graft_status status = graft_save_file(saved_model, "folder", err);
    graft_graph_destroy(saved_model);
    return status;
}

static graft_status write_index(void *user, const char *prefix, graft_sink sink, graft_error *error) {
    (void)user, (void)prefix;
    return sink.write(sink.user, "index", 5) ? GRAFT_OK : graft_fail(error, GRAFT_ERR_IO, "cannot write");
}

static graft_status save_set(graft_graph *graph) {
    graft_model_set *set;
    const char *name;
    assert_ok(graft_model_set_create(".", NULL, &set, err));
    graft_status status = graft_model_set_add(set, graph, "old", &name, err);
    if (status == GRAFT_OK)
        status = graft_model_set_commit(set, "index", write_index, NULL, err);
    graft_model_set_destroy(set);
    return status;
}

static const struct call {
    const char *name;
    graft_status (*run)(graft_graph *graph);
    size_t fewest_questions;
    const char *counts; /* Among other things. */
} calls[] = {
    /* 9 times in the text, 8 times among the nodes, and once before they are linked. */
    {"loading a GraphDef", load_graphdef, 18, "bytes of text read"},
    {"loading ONNX", load_onnx, 18, "nodes read"},
    {"partitioning", partition, 5, "phases done"},
    {"cutting stages", cut_stages, 5, "orders of the nodes tried"},
    {"passes", run_passes, 11, "phases done"},
    {"rewriting", rewrite, 1, "nodes matched against rules"},
    {"lowering", lower, 2, "nodes tried for lowering"},
    {"saving to a sink", save_to_sink, 1, "bytes written"},
    {"saving to a stream", save_to_stream, 1, "bytes written"},
    {"replacing a file", replace_file, 2, "bytes written"},
    {"saving a folder", save_folder, 2, "bytes written"},
    {"saving a set", save_set, 4, "bytes written"},
};

static graft_string snapshot(const graft_graph *graph) {
    answers_to_go_on = SIZE_MAX;
    return graft_string_format(&arena, "%s%.*s", test_snapshot(graph, &arena).data,
                               GRAFT_FMT(test_folder_state(".", true, &arena)));
}

static void check_call(void **state) {
    const struct call *call = *state;
    graft_graph *graph = test_parse_model("graphdef", MODEL);
    test_write_file("old.pb", "precious");
    graft_graph_set_cancel(graph, cancel);
    awaited = call->counts;
    graft_string before = snapshot(graph);
    for (size_t answers = 0;; answers++) {
        asked = 0;
        has_heard = false;
        answers_to_go_on = answers;
        graft_status status = call->run(graph);
        if (asked <= answers) {
            assert_ok(status);
            assert_in_range(asked, call->fewest_questions, 1000);
            assert_true(has_heard);
            break;
        }
        assert_fails(status, GRAFT_ERR_CANCELLED, "cancelled");
        assert_text(snapshot(graph), before.data);
    }
    graft_graph_destroy(graph);
    graft_arena_release(&arena);
}

int main(void) {
    graft_arena_init(&arena, NULL);
    if (test_enter_folder(NULL))
        return 1;
    int failed = run_table(calls, check_call);
    return failed + test_leave_folder(NULL);
}
