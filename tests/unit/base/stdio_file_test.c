/* graft::core's way of reading a file. Unit tests link graft::graft, which has another, so this compiles it.
 */
#include "base/stdio_file.c" /* NOLINT(bugprone-suspicious-include) */

#include "folders.h"
#include "graphs.h"

static void a_pass_reads_its_rules(void **state) {
    (void)state;
    graft_graph *graph = test_parse("x = In(); n = Neg(x)");
    test_write_file("rules", "rule r { n = Neg(x) => n = Abs(x) }\r\n");
    assert_ok(graft_pipeline_run(graph, "rewrite(rules=rules)", NULL, &test_error));
    assert_graph(graph, "x = In(); n = Abs(x)");
    assert_fails(graft_pipeline_run(graph, "rewrite(rules=absent)", NULL, &test_error), GRAFT_ERR_IO,
                 "absent: cannot open it: No such file");
    graft_graph_destroy(graph);
}

static void a_file_may_just_reach_the_limit(void **state) {
    (void)state;
    graft_arena arena;
    graft_string bytes;
    graft_arena_init(&arena, NULL);
    const char *text = graft_string_format(&arena, "%9000s", "end").data;
    test_write_file("long", text);
    assert_ok(graft_read_option_file("long", 9000, &arena, &bytes, &test_error));
    assert_text(bytes, text);
    assert_fails(graft_read_option_file("long", 8999, &arena, &bytes, &test_error), GRAFT_ERR_LIMIT, "8999");
    graft_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {in_folder(a_pass_reads_its_rules),
                                       in_folder(a_file_may_just_reach_the_limit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
