/* Each allocation that a job or Jansson makes fails in turn. The graph's own are in api/memory_test.c. */
#include "folders.h"
#include "graphs.h"

#include "base/output.h"
#include "cli/cli.h"

#include <errno.h>
#include <jansson.h>

static const char *const models[] = {
    "inputs(x: float32); w = Constant() {value = float32(2, 2)[1, 2, 3, 4]}; m = MatMul(x, w); n = Neg(m);"
    "e = Erf(n); i = Identity(e); r = Relu(i); f = NonZero(r); outputs(r, f)",
    "x = Placeholder() {dtype = float32, shape = (2)}; n = Neg(x) {T = float32}; r = Relu(n) {T = float32}"};

static const struct command_line {
    const char *text; /* The operand is the model's format. */
} command_lines[] = {
    {"info onnx --shapes --shape x=batch,2 --dim batch=1..4"},
    {"simplify onnx -o out.onnx --backend npu.json"},
    {"partition onnx -o out.onnx --backend npu.json --shape x=4x2 --why m,r"},
    {"partition onnx --backend timed.json --shape x=4x2 --times profile.json"},
    {"split onnx -o out --stages 2 --shape x=4x2 --times times.json"},
    {"draw onnx -o out.dot --stages 2 --shape x=4x2"},
    {"run onnx -o out.onnx --passes infer-shapes,lower(backend=npu.json)"},
    {"extract onnx -o out.onnx --outputs n"},
    {"freeze graphdef -o out.pb --outputs r"},
    {"check graphdef"},
};

static void write_inputs(void) {
    test_write_file("npu.json",
                    "{\"static_shapes\": true, \"rules\": \"npu.rules\", \"max_weights\": \"1K\", "
                    "\"ops\": [\"Mul\", {\"op\": \"MatMul\", \"sizes\": {\"max\": 9}}, \"Relu\"]}");
    test_write_file("npu.rules", "rule minus { n = Neg(x) => n = Mul(x, -1.0) }");
    test_write_file("timed.json",
                    "{\"ops\": [\"MatMul\", \"Relu\"], \"cost\": {\"speed\": 1e12, \"link\": 1e9}}");
    test_write_file("times.json", "{\"nodes\": {\"m\": 0.5, \"e\": 1}}");
    test_write_file("profile.json", "[{\"name\": \"m_kernel_time\", \"dur\": 40}]");
}

static test_allocator counter;

static void *allocate_json(size_t size) {
    void *block = counter.allocator.reallocate(&counter, NULL, size);
    errno = block ? errno : ENOMEM;
    return block;
}

static void release_json(void *block) {
    if (block)
        counter.allocator.release(&counter, block);
}

typedef struct outcome {
    graft_status status;
    graft_string graph, report, files;
} outcome;

static outcome run(const char *text, long successes, bool fails_once, graft_arena *storage) {
    char *words[16] = {0};
    int count = 0;
    for (graft_string rest = graft_str(text), word; graft_string_split(&rest, ' ', &word); count++)
        words[count] = (char *)graft_string_format(storage, "%.*s", GRAFT_FMT(word)).data;
    bool is_graphdef = strstr(text, "graphdef");
    graft_graph *graph = test_parse_model(is_graphdef ? "graphdef" : "onnx", models[is_graphdef]);
    graft_string before = test_snapshot(graph, storage);

    front_job job;
    test_allocator_init(&counter);
    const front_host host = {&counter.allocator};
    front_job_init(&job, &host, NULL);
    job.graphs[0] = graph;
    job.borrows = job.edits = job.gives_data = true;
    assert_ok(front_find_command(&job, words[0]));
    assert_ok(cli_parse_arguments(&job, count, words, &(bool){0}));
    counter.successes_left = successes;
    counter.fails_once = fails_once;
    outcome result = {front_run(&job), test_snapshot(graph, storage),
                      .files = test_folder_state(".", true, storage)};

    test_error = job.error;
    if (result.status == GRAFT_OK) {
        result.report =
            graft_string_format(storage, "%.*s%.*s", (int)job.text.size, job.text.size ? job.text.text : "",
                                (int)job.json.size, job.json.size ? job.json.text : "");
    } else {
        assert_fails(result.status, counter.has_failed ? GRAFT_ERR_NO_MEMORY : GRAFT_OK, "memory");
        assert_text(result.graph, before.data);
    }
    front_job_release(&job);
    graft_graph_destroy(graph);
    assert_int_equal(counter.live_blocks, 0);
    return result;
}

static void start_afresh(void) {
    assert_int_equal(test_enter_folder(NULL), 0);
    write_inputs();
}

/* The report comes after the save, so a job that fails there leaves its whole output. */
static void survives(void **state) {
    const char *text = ((const struct command_line *)*state)->text;
    graft_arena kept, scratch;
    graft_arena_init(&kept, NULL);
    graft_arena_init(&scratch, NULL);
    start_afresh();
    graft_string inputs = test_folder_state(".", true, &kept);
    outcome expected = run(text, -1, false, &kept), got = expected;
    for (long attempt = 0; !attempt || counter.has_failed; attempt++) {
        if (!graft_string_equal(got.files, inputs)) {
            assert_int_equal(test_leave_folder(NULL), 0);
            start_afresh();
        }
        graft_arena_release(&scratch);
        got = run(text, attempt / 2, attempt % 2, &scratch);
        if (got.status == GRAFT_OK) {
            assert_text(got.graph, expected.graph.data);
            assert_text(got.report, expected.report.data);
        }
        assert_true(graft_string_equal(got.files, expected.files) ||
                    (got.status != GRAFT_OK && graft_string_equal(got.files, inputs)));
    }
    assert_int_equal(test_leave_folder(NULL), 0);
    graft_arena_release(&scratch);
    graft_arena_release(&kept);
}

int main(void) {
    json_set_alloc_funcs(allocate_json, release_json);
    return run_table(command_lines, survives);
}
