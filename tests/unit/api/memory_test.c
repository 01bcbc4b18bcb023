/* Each allocation of each public operation fails in turn, in both formats. Under ASan, where an arena gives
 * every object a block of its own, this reaches every place that allocates. */
#include "api_calls.h"
#include "folders.h"

typedef struct job {
    api_arguments arguments;
    size_t index;
} job;

static graft_graph *set_up(void *user, const graft_allocator *allocator) {
    return api_set_up(&((job *)user)->arguments, allocator);
}

static graft_status run(void *user, graft_graph *graph) {
    job *j = user;
    (void)graph;
    return api_call(&j->arguments, j->index);
}

static void tear_down(void *user) {
    api_tear_down(&((job *)user)->arguments);
}

/* After a failure the graph can only be destroyed. */
static void fail_without_undo(job *j) {
    for (long attempt = 0, failed = true; failed; attempt++) {
        test_allocator counter;
        test_allocator_init(&counter);
        graft_graph *graph = set_up(j, &counter.allocator);
        counter.successes_left = attempt / 2;
        counter.fails_once = attempt % 2;
        graft_status status = run(j, graph);
        failed = counter.has_failed;
        assert_fails(status, failed ? GRAFT_ERR_NO_MEMORY : GRAFT_OK, "memory");
        tear_down(j);
        graft_graph_destroy(graph);
        assert_int_equal(counter.live_blocks, 0);
    }
}

static void fail_in_every_call(bool is_onnx) {
    job j = {{is_onnx}};
    for (const char *text; (text = api_call_text(is_onnx, j.index)); j.index++) {
        print_message("%.*s\n", (int)strcspn(text, "("), text);
        if (strstr(text, "without_undo"))
            fail_without_undo(&j);
        else
            test_fail_allocations(&(test_job){set_up, run, tear_down, &j});
    }
}

static void graphdef_survives(void **state) {
    (void)state;
    fail_in_every_call(false);
}

static void onnx_survives(void **state) {
    (void)state;
    fail_in_every_call(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {in_folder(graphdef_survives), in_folder(onnx_survives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
