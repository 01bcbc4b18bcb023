/* Pipelines and the pass manager. */
#include "base/output.h"
#include "graphs.h"

#define CHAIN "c = Op(b); b = Op(a); a = Op()"

/* Removes up to `count` nodes from the end of the chain. */
static graft_status trim(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    size_t count = 1;
    bool fail = false;
    graft_status status = graft_pass_option_count(context, "count", &count, err);
    if (status == GRAFT_OK)
        status = graft_pass_option_bool(context, "fail", &fail, err);
    for (graft_node_id node = graft_first_node(graph, graft_main_region());
         status == GRAFT_OK && node.raw && count; node = graft_next_node(graph, node)) {
        if (graft_nodes_remove(graph, &node, 1, NULL) == GRAFT_OK) {
            count--;
            status = graft_pass_count(context, graft_str("removed"), 1, err);
        }
    }
    return fail ? graft_fail(err, GRAFT_ERR_INVALID, "as asked") : status;
}

static graft_status tie_knot(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)context;
    return graft_node_add_control(graph, test_node(graph, "a"), test_node(graph, "c"), err);
}

static graft_status echo(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    (void)graph;
    return graft_fail(err, GRAFT_ERR_INVALID, "%s<%s>", (const char *)graft_pass_user(context),
                      graft_pass_option(context, "text"));
}

static const graft_pass own_passes[] = {
    {"trim", "", "count, fail", trim}, {"knot", "", NULL, tie_knot}, {"echo", "", "text", echo, "got "}};

static const struct pipeline_case {
    const char *name, *pipeline;
    graft_status status;
    const char *outcome; /* The graph, or part of the message. */
} cases[] = {
    {"nothing", " ", GRAFT_OK, CHAIN},
    {"own and built-in passes", "trim , sort,", GRAFT_OK, "a = Op(); b = Op(a)"},
    {"options", "trim(count = 2, fail=false)", GRAFT_OK, "a = Op()"},
    {"repeat", "repeat(trim, repeat(sort))", GRAFT_OK, ""},
    {"partition", "partition(ops=[Neg, Abs], min-size=1)", GRAFT_OK, CHAIN},
    {"a failure undoes the whole pipeline", "sort, trim, trim(fail)", GRAFT_ERR_INVALID,
     "pass trim: as asked"},
    {"verifying blames the pass", "knot, sort", GRAFT_ERR_CYCLE,
     "pass knot: the graph is not valid after it: a cycle of 3"},
    {"a path needs no quotes", "echo(text = my dir/#1.rules )", GRAFT_ERR_INVALID, "got <my dir/#1.rules>"},
    {"a list", "echo(text=[a*, \"b)\", c:0])", GRAFT_ERR_INVALID, "got <a*,b),c:0>"},
    {"an unknown pass", "trim, srot", GRAFT_ERR_ARGUMENT,
     "1:7: there is no pass \"srot\"; did you mean \"sort\"?"},
    {"an unknown option", "trim(cuont=1)", GRAFT_ERR_ARGUMENT, "no option \"cuont\"; it takes count, fail"},
    {"an option twice", "trim(count=1, count=2)", GRAFT_ERR_ARGUMENT, "only once"},
    {"a bad number", "trim(count=many)", GRAFT_ERR_ARGUMENT, "pass trim: count: expected a whole number"},
    {"a bad flag", "trim(fail=yes)", GRAFT_ERR_ARGUMENT, "expected true or false"},
    {"a missing comma", "trim sort", GRAFT_ERR_ARGUMENT, "expected a comma"},
    {"an open bracket", "repeat(trim", GRAFT_ERR_ARGUMENT, "found the end"},
};

static void check_pipeline(void **state) {
    const struct pipeline_case *row = *state;
    graft_pipeline_options options = {sizeof options, own_passes, GRAFT_COUNT(own_passes), .verify = true};
    graft_graph *graph = test_parse(CHAIN);
    assert_fails(graft_pipeline_run(graph, row->pipeline, &options, &test_error), row->status, row->outcome);
    assert_graph(graph, row->status == GRAFT_OK ? row->outcome : CHAIN);
    graft_graph_destroy(graph);
}

static void caps_repeats(void **state) {
    graft_pipeline_options options = {sizeof options, own_passes, 1, .max_rounds = 3};
    graft_graph *graph = test_parse(CHAIN);
    (void)state;
    assert_fails(graft_pipeline_run(graph, "repeat(trim)", &options, &test_error), GRAFT_ERR_LIMIT,
                 "after 3 rounds of trim");
    assert_graph(graph, CHAIN);
    graft_graph_destroy(graph);
}

static void log_report(void *log, const graft_pass_report *report) {
    graft_string line = graft_string_format(
        ((graft_buffer *)log)->arena, "%s %d %zu>%zu removed %zu\n", report->name, report->changed,
        report->nodes_before, report->nodes_after, report->counter_count ? report->counters[0].amount : 0);
    assert_true(report->seconds >= 0 && graft_buffer_append(log, line));
}

static void reports_and_dumps(void **state) {
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_buffer log = {&storage};
    graft_pipeline_options options = {sizeof options,       own_passes,  1, .dump = graft_buffer_sink(&log),
                                      .report = log_report, .user = &log};
    graft_graph *graph = test_parse(CHAIN);
    (void)state;
    assert_ok(graft_pipeline_run(graph, "trim(count=2), sort", &options, &test_error));
    assert_text(graft_buffer_string(&log),
                "# after trim\na = Op()\ntrim 1 3>1 removed 2\nsort 0 1>1 removed 0\n");
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static bool stop_at_sort(void *user, const char *pass, size_t done, size_t total) {
    (void)user;
    assert_true(done <= total);
    return strcmp(pass, "sort") != 0;
}

static void can_be_cancelled(void **state) {
    graft_pipeline_options options = {sizeof options, own_passes, 1, .progress = stop_at_sort};
    graft_graph *graph = test_parse(CHAIN);
    (void)state;
    assert_fails(graft_pipeline_run(graph, "trim, sort", &options, &test_error), GRAFT_ERR_CANCELLED,
                 "pass sort: cancelled");
    assert_graph(graph, CHAIN);
    graft_graph_destroy(graph);
}

static graft_status run_built_ins(graft_graph *graph) {
    return graft_pipeline_run(graph, "repeat(sort, dedupe-control), partition(except=U)", NULL, &test_error);
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    test_out_of_memory("c = Op(b, ^a, ^a); b = U(a, ^a); a = Op()", run_built_ins);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(caps_repeats), cmocka_unit_test(reports_and_dumps),
                                       cmocka_unit_test(can_be_cancelled),
                                       cmocka_unit_test(survives_running_out_of_memory)};
    return run_table(cases, check_pipeline) + cmocka_run_group_tests(tests, NULL, NULL);
}
