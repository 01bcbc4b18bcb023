/* Parsing and printing the notation. */
#include "graphs.h"

/* `printed` is NULL if it is the text itself. */
static const struct text_case {
    const char *name, *text, *printed;
} texts[] = {
    {"ports and control inputs", "a = Op(); b = Op(a, a:2, _, ^a, ^a)"},
    {"numbers",
     "a = Op() {b = true, f = 1.0, g = -1e-07, h = inf, i = -9223372036854775808, l = [1, 2], none = []}"},
    {"strings and names", "\"a b\" = \"my op\"() {\"k:1\" = \"q\\\"\\\\\\x0a\\xff\"}; \"_\" = Op(\"a b\")"},
    {"types and shapes", "a = Op() {any = (*), r = float32&, s = [(2, ?), ()], t = [int8, bool]}"},
    {"tensors", "a = Op() {e = float32(9) at(\"w.bin\", 8, 36), f = float32(2)[0.1, -2], h = "
                "float16(1)\"\\x00<\", i = int8(2)[-128, 127], "
                "s = string(2)[\"a\", \"\"], z = int32(4)[]}"},
    {"functions and references", "a = Op() {f = @main, o = opaque \"\\x01\", r = $alpha} @\"/cpu:0\""},
    {"port names and types", "a = Op() -> (lo: int32, _, hi); b = Op(hi, a:1); c = Op() -> ()"},
    {"a function",
     "c = Call() {f = @f}; function f { inputs(x: float32, %in1); n = Neg(x, ^%in1); outputs(n, x, ^n) }"},
    {"nested bodies", "inputs(x); a = Op(); i = If(x) body t { j = Loop() body b { inputs(x); n = Add(a, x); "
                      "outputs(n) }; outputs(j) }; outputs(i)"},
    {"keywords as names", "inputs = Op(); function = Op(inputs); body = Op(function)"},
    {"as people type it", "\xef\xbb\xbf# comment\r\na=Op\r\n\tb = Op( a:0 , ) { k='v', }@cpu # more\r\n;;",
     "a = Op(); b = Op(a) {k = \"v\"} @\"cpu\""},
};

static void check_text(void **state) {
    const struct text_case *row = *state;
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse_with(row->text, NULL, NULL);
    graft_graph *again = test_parse_with(test_print(graph, 0, &storage).data, NULL, NULL);
    assert_graph_attrs(graph, row->printed ? row->printed : row->text);
    assert_graph_attrs(again, row->printed ? row->printed : row->text);
    graft_graph_destroy(graph);
    graft_graph_destroy(again);
    graft_arena_release(&storage);
}

static const struct error_case {
    const char *name, *text, *message;
} errors[] = {
    {"a missing name", "relu = Op()\nb = Op(rellu)",
     "2:8: no node or tensor is named \"rellu\"; did you mean \"relu\"?"},
    {"a duplicate name", "a = Op(); a = Op()", "1:11: two nodes are named \"a\""},
    {"a duplicate attribute", "a = Op() {k = 1, k = 2}", "attribute \"k\" is given twice"},
    {"no equals sign", "a Op()", "1:3: expected \"=\", found \"Op\""},
    {"an open list", "a = Op(b", "expected \",\" or \")\", found the end of the text"},
    {"an open string", "a = Op() {k = \"v}", "1:15: this string has no closing quote"},
    {"a bad escape", "a = Op() {k = \"\\q\"}", "unknown escape"},
    {"a mixed list", "a = Op() {k = [1.5, 2]}", "1:21: the items of a list must be of one kind"},
    {"an unknown type", "a = Op() {k = flaot32}", "did you mean \"float32\"?"},
    {"an element out of range", "a = Op() {k = uint8(1)[256]}", "an integer that fits"},
    {"too many elements", "a = Op() {k = int32(1)[1, 2]}", "no more elements"},
    {"a port that is not there", "a = NoOp(); b = Op(a)", "node \"a\" (NoOp): there is no output 0"},
    {"a stray brace", "a = Op() }", "1:10: expected a node's name"},
    {"UTF-16",
     "\xff\xfe"
     "a",
     "UTF-16"},
};

static void check_error(void **state) {
    const struct error_case *row = *state;
    graft_graph *graph = test_parse("kept = Op()");
    assert_fails(graft_graph_parse(graph, graft_str(row->text), &test_error), GRAFT_ERR_INVALID,
                 row->message);
    assert_graph(graph, "kept = Op()");
    graft_graph_destroy(graph);
}

static void refuses_deep_nesting(void **state) {
    graft_arena storage;
    graft_arena_init(&storage, NULL);
    graft_graph *graph = test_parse("");
    graft_string text = GRAFT_S("");
    (void)state;
    for (int depth = 0; depth < 100; depth++)
        text = graft_string_format(&storage, "a = If() body b { %s }", text.data);
    assert_fails(graft_graph_parse(graph, text, &test_error), GRAFT_ERR_LIMIT, "nested more than 32 deep");
    graft_graph_destroy(graph);
    graft_arena_release(&storage);
}

static graft_status parse_all(graft_graph *graph) {
    return graft_graph_parse(graph, graft_str(texts[8].text), &test_error);
}

static void survives_running_out_of_memory(void **state) {
    (void)state;
    test_out_of_memory("kept = Op()", parse_all);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(refuses_deep_nesting),
                                       cmocka_unit_test(survives_running_out_of_memory)};
    return run_table(texts, check_text) + run_table(errors, check_error) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
