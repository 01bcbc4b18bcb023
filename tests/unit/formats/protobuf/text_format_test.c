#include "check.h"

#include "base/output.h"
#include "formats/protobuf/text/text.h"
#include "onnx.pb-c.h"
#include "saved_model.pb-c.h"

#include <locale.h>
#include <math.h>

#define ANY (&graft_tf__any__descriptor)
#define ATTR (&graft_tf__attr_value__descriptor)
#define FULL_TYPE (&graft_tf__full_type_def__descriptor)
#define GRAPH (&graft_tf__graph_def__descriptor)
#define LIST (&graft_tf__attr_value__list_value__descriptor)
#define NODE (&graft_tf__node_def__descriptor)
#define TENSOR (&graft_tf__tensor_proto__descriptor)
/* Its length takes two bytes. */
#define FIVE_TIMES(text) text text text text text
#define LONG_STRING FIVE_TIMES(FIVE_TIMES("abcdef"))

typedef const ProtobufCMessageDescriptor *message_type;

/* Holds every result until the program ends. */
static graft_arena arena;

/* The text is copied without its terminator, so that a sanitizer sees any read past the end. */
static graft_status read_text(message_type type, graft_string text, graft_string *binary) {
    static const graft_any_type any_types[] = {{"tensorflow.NodeDef", NODE}};
    text.data = graft_arena_copy(&arena, text.data, text.size, 1);
    return graft_text_to_binary_with(type, text, (graft_text_options){any_types, GRAFT_COUNT(any_types)},
                                     &arena, binary, &test_error);
}

static graft_string to_binary(message_type type, graft_string text) {
    graft_string binary;
    bool irregular = false;
    assert_ok(read_text(type, text, &binary));
    assert_ok(graft_message_check(type, binary, 0, &irregular, &test_error));
    assert_false(irregular);
    return binary;
}

static graft_string to_text(message_type type, graft_string binary) {
    graft_buffer buffer = {&arena};
    assert_ok(graft_binary_to_text(type, binary, NULL, graft_buffer_sink(&buffer), &test_error));
    return graft_buffer_string(&buffer);
}

static graft_string on_one_line(graft_string text) {
    graft_buffer joined = {&arena};
    for (graft_string line; graft_string_split(&text, '\n', &line);) {
        graft_buffer_append(&joined, graft_string_trim(line));
        graft_buffer_append(&joined, graft_str(text.size ? " " : ""));
    }
    return graft_buffer_string(&joined);
}

typedef struct text_case {
    const char *name;
    message_type type;
    const char *text, *expected;
} text_case;

/* `expected` is what is written back; NULL if that is the text itself. */
static const text_case valid_cases[] = {
    {"nothing", GRAPH, ""},
    {"only a comment", GRAPH, " # node {", ""},
    {"brackets and separators", GRAPH, "node<name:'a',op:'b';>;node:{},node[{},<>]node:[]",
     "node { name: \"a\" op: \"b\" } node { } node { } node { }"},
    {"as Windows saves it", GRAPH, "\xEF\xBB\xBF# \xC3\xA9\r\nnode {\r\n\tname: \"#\" # x\r\n\v\f}\r\n",
     "node { name: \"#\" }"},
    {"lines that end in CR", GRAPH, "# comment\rnode {\r}\r", "node { }"},
    {"lists and repeats mix", LIST, "i: 1 i: [2, 3] i: 4 s: [] b: [] s: ['x'] i: 5",
     "i: 1 i: 2 i: 3 i: 4 s: \"x\" i: 5"},
    {"integer forms", LIST, "i: [0x1f, 0XA, 017, 00, -0, - # why not\n 0x10]",
     "i: 31 i: 10 i: 15 i: 0 i: 0 i: -16"},
    {"signed limits", TENSOR,
     "int_val: -2147483648 int_val: 2147483647 int64_val: -9223372036854775808 int64_val: "
     "9223372036854775807"},
    {"unsigned limits", TENSOR, "uint32_val: 4294967295 uint64_val: 18446744073709551615"},
    {"zigzag", &graft_tf__list_value__descriptor,
     "values { int64_value: -9223372036854775808 } values { int64_value: 3 }"},
    {"fixed integers", &graft_tf__graph_debug_info__descriptor, "frames_by_id { key: 18446744073709551614 }"},
    {"float forms", LIST, "f: [1f, 1.5F, .5, 2., 1e3, 1E-2f, 25e+0, -0, 0.1]",
     "f: 1 f: 1.5 f: 0.5 f: 2 f: 1000 f: 0.01 f: 25 f: -0 f: 0.1"},
    {"named floats", LIST, "f: [inf, -Infinity, NaN, -nan, 1e39, -1e4294967296, 1e-99]",
     "f: inf f: -inf f: nan f: -nan f: inf f: -inf f: 0"},
    {"extreme floats", TENSOR,
     "float_val: 3.4028235e+38 double_val: 1.7976931348623157e+308 double_val: 0.30000000000000004"},
    {"bools", LIST, "b: [true, True, t, 0x1, false, False, f, 00]",
     "b: true b: true b: true b: true b: false b: false b: false b: false"},
    {"enums", LIST, "type: [DT_HALF, 1, 0x65, 999, -1]",
     "type: DT_HALF type: DT_FLOAT type: DT_FLOAT_REF type: 999 type: -1"},
    {"adjacent strings", ATTR, "s: \"a'\" 'b\"'\"\" # c\n 'd'", "s: \"a\\'b\\\"d\""},
    {"simple escapes", ATTR, "s: '\\a\\b\\f\\n\\r\\t\\v\\?\\\\\\'\\\"\t'",
     "s: \"\\007\\010\\014\\n\\r\\t\\013?\\\\\\'\\\"\\t\""},
    {"numeric escapes", ATTR, "s: '\\0\\1234\\18\\377\\x213\\xfg'", "s: \"\\000S4\\0018\\377!3\\017g\""},
    {"Unicode", ATTR, "s: '\xC3\xA9\\u0041\\u00e9\\u20AC\\U0001F600\\ud83d\\ude00'",
     "s: \"\\303\\251A\\303\\251\\342\\202\\254\\360\\237\\230\\200\\360\\237\\230\\200\""},
    {"an Any spelled out", ANY, "[type.googleapis.com / tensorflow.NodeDef]: < op: 'X' >",
     "type_url: \"type.googleapis.com/tensorflow.NodeDef\" value: \"\\022\\001X\""},
    {"reserved names", &graft_onnx__model_proto__descriptor,
     "graph { ir_version: -0x3 producer_tag: ['a' 'b', 1.5f, -inf] producer_version: [] node { attribute { "
     "v { a: <b: C, d [{}, {e: 1}]> } i: 1 } } domain: '" LONG_STRING "' name: 'g' } "
     "functions { since_version: 1; status: STABLE }",
     "graph { node { attribute { i: 1 } } name: \"g\" } functions { }"},
    {"a reserved name of TensorFlow's", &graft_tf__saved_object__descriptor,
     "attributes { name: '" LONG_STRING "' } registered_name: 'a'", "registered_name: \"a\""},
    {"ONNX", &graft_onnx__model_proto__descriptor,
     "ir_version: 9 graph { node { attribute { ints: 1 ints: -1 floats: 0.5 type: INTS } } }"},
};

static void check_valid(void **state) {
    const text_case *row = *state;
    graft_string binary = to_binary(row->type, graft_str(row->text)), text = to_text(row->type, binary);
    assert_text(on_one_line(text), row->expected ? row->expected : row->text);
    assert_true(graft_string_equal(to_binary(row->type, text), binary));
    for (size_t size = 0; size < strlen(row->text); size++) {
        graft_status status = read_text(row->type, (graft_string){row->text, size}, &binary);
        assert_true(status == GRAFT_OK ||
                    (status == GRAFT_ERR_INVALID && strstr(test_error.message, "expected")));
    }
}

static const text_case invalid_cases[] = {
    {"mistyped field", GRAPH, "node {\r\n\tnane: 'a' }",
     "2:2: found \"nane\", expected a field of NodeDef; did you mean \"name\"?"},
    {"mistyped enum", ATTR, "\xEF\xBB\xBFtype: DT_FLAOT",
     "1:7: found \"DT_FLAOT\", expected a value of DataType for \"type\"; did you mean \"DT_FLOAT\"?"},
    {"columns count characters", NODE, "name: '\xC3\xA9' 7", "1:11: found \"7\", expected a field"},
    {"unclosed message", GRAPH, "\nnode {\n",
     "3:1: found the end of the text, expected a field of NodeDef or the \"}\" that closes the \"{\" at 2:6"},
    {"wrong bracket", GRAPH, "node < }", "1:8: found \"}\", expected a field of NodeDef or the \">\""},
    {"stray bracket", GRAPH, "node {}}", "1:8: found \"}\", expected a field of GraphDef"},
    {"two separators", NODE, "name: 'a',;", "1:11: found \";\""},
    {"another type's reserved name", NODE, "v: 1", "1:1: found \"v\", expected a field of NodeDef"},
    {"reserved name without a value", &graft_onnx__attribute_proto__descriptor, "v: ,",
     "1:4: found \",\", expected a value"},
    {"missing colon", NODE, "name 'a'", "1:6: found a string, expected \":\" and a value for \"name\""},
    {"missing quotes", NODE, "op: Add", "1:5: found \"Add\", expected a quoted string for \"op\""},
    {"curly quotes", NODE, "op: \xE2\x80\x9C", "1:5: found the byte 0xE2"},
    {"scalar for a message", GRAPH, "node: 1", "1:7: found \"1\", expected \"{\" for \"node\""},
    {"list for one value", ATTR, "i: [1]", "1:4: found \"[\", expected an integer"},
    {"list without commas", LIST, "i: [1 2]", "1:7: found \"2\", expected \",\" or \"]\""},
    {"comma ends a list", LIST, "i: [1,]", "1:7: found \"]\""},
    {"field twice", NODE, "op: 'a' op: 'b'", "1:9: found \"op\" again"},
    {"two of a oneof", ATTR, "i: 1 f: 2", "1:6: found \"f\" after \"i\", expected only one"},
    {"past int32", TENSOR, "int_val: 2147483648", "expected an integer from -2147483648 to 2147483647"},
    {"below int64", ATTR, "i: -9223372036854775809", "1:4: found \"-9223372036854775809\""},
    {"past uint64", TENSOR, "uint64_val: 18446744073709551616", "from 0 to 18446744073709551615"},
    {"signed unsigned", TENSOR, "uint32_val: -0", "found \"-0\""},
    {"fraction for an integer", ATTR, "i: 1.0", "found \"1.0\""},
    {"bad octal", ATTR, "i: 08", "found \"08\""},
    {"bare 0x", ATTR, "i: 0x", "found \"0x\""},
    {"number runs into a name", LIST, "i: 1i: 2", "found \"1i\""},
    {"octal float", ATTR, "f: 010", "expected a decimal number"},
    {"hexadecimal float", ATTR, "f: 0x1", "expected a decimal number"},
    {"half an exponent", ATTR, "f: 1e+", "found \"1e+\""},
    {"almost inf", ATTR, "f: infi", "found \"infi\""},
    {"bad bool", ATTR, "b: 2", "1:4: found \"2\", expected true or false"},
    {"unclosed string", ATTR, "s: \"abc\r\n\"",
     "1:8: found the end of the line, expected the closing quote of the string that starts in column 4"},
    {"unknown escape", ATTR, "s: 'C:\\dir'", "1:7: found \"\\d\", expected an escape"},
    {"octal past a byte", ATTR, "s: '\\400'", "found \"\\400\""},
    {"empty hexadecimal", ATTR, "s: '\\xg'", "found \"\\x\""},
    {"half a pair", ATTR, "s: '\\ud83d'", "found \"\\ud83d\""},
    {"past Unicode", ATTR, "s: '\\U00110000'", "found \"\\U00110000\""},
    {"extension", NODE, "[a.b]: 1", "1:1: found \"[\", expected a field of NodeDef"},
    {"Any without a domain", ANY, "[tensorflow.NodeDef] {}", "expected \"/\" and a type name"},
    {"Any twice", ANY, "value: '' [a/tensorflow.NodeDef] {}", "found \"value\" again"},
};

static void check_invalid(void **state) {
    const text_case *row = *state;
    graft_string binary;
    assert_fails(read_text(row->type, graft_str(row->text), &binary), GRAFT_ERR_INVALID, row->expected);
    assert_int_not_equal(graft_text_to_binary(row->type, graft_str(row->text), &arena, &binary, NULL),
                         GRAFT_OK);
}

static void bytes_and_layout_are_those_of_protobuf(void **state) {
    (void)state;
    const char *text = "list {\n  i: 1\n  i: 300\n  f: -2\n  shape {\n    unknown_rank: true\n  }\n}\n";
    graft_string binary = GRAFT_S("\12\17\32\3\1\254\2\42\4\0\0\0\300\72\2\30\1");
    assert_true(graft_string_equal(to_binary(ATTR, graft_str(text)), binary));
    assert_text(to_text(ATTR, binary), text);
    assert_text(to_text(ATTR, GRAFT_S("\30\5\12\2\30\1\12\2\30\2")), "list {\n  i: 1\n  i: 2\n}\n");
}

static void what_cannot_be_named_is_refused(void **state) {
    (void)state;
    graft_buffer buffer = {&arena};
    graft_sink sink = graft_buffer_sink(&buffer);
    assert_fails(graft_binary_to_text(GRAPH, GRAFT_S("\12\0\12\2\170\1"), NULL, sink, &test_error),
                 GRAFT_ERR_UNSUPPORTED, "node[1]: field 15 of NodeDef");
    assert_fails(graft_binary_to_text(GRAPH, GRAFT_S("\12\1"), NULL, sink, &test_error), GRAFT_ERR_INVALID,
                 "cut short");
    assert_int_equal(buffer.bytes.count, 0);
    graft_string binary;
    assert_fails(read_text(ANY, GRAFT_S("[a/tensorflow.Node] {}"), &binary), GRAFT_ERR_UNSUPPORTED,
                 "1:1: found an Any of the unknown type \"tensorflow.Node\"");
}

static graft_string nested_text(int depth) {
    graft_buffer text = {&arena};
    for (int i = 0; i < 2 * depth; i++)
        graft_buffer_append(&text, graft_str(i < depth ? "args{" : "}"));
    return graft_buffer_string(&text);
}

static void depth_is_bounded(void **state) {
    (void)state;
    graft_string binary = to_binary(FULL_TYPE, nested_text(GRAFT_MAX_MESSAGE_DEPTH));
    assert_true(graft_string_equal(to_binary(FULL_TYPE, to_text(FULL_TYPE, binary)), binary));
    assert_fails(read_text(FULL_TYPE, nested_text(100000), &binary), GRAFT_ERR_LIMIT,
                 "1:505: messages are nested more than 100 deep");
}

/* Random bytes as weights, floats and doubles. */
static graft_string random_tensor(void) {
    enum { SIZE = 16000 };
    uint64_t seed = 1;
    uint8_t *bytes = graft_arena_alloc(&arena, SIZE, 1);
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (uint8_t)test_random(&seed, 256);
    float *floats = graft_arena_copy(&arena, bytes, SIZE, 1);
    double *doubles = graft_arena_copy(&arena, bytes, SIZE, 1);
    /* A NaN's payload does not survive; this float is the one that rounding twice gets wrong. */
    for (size_t i = 0; i < SIZE / sizeof *floats; i++)
        floats[i] = isnan(floats[i]) ? 7.038531e-26F : floats[i];
    for (size_t i = 0; i < SIZE / sizeof *doubles; i++)
        doubles[i] = isnan(doubles[i]) || i % 2 ? test_random(&seed, 1000000) / 1e3 : doubles[i];
    GraftTf__TensorProto tensor;
    graft_tf__tensor_proto__init(&tensor);
    tensor.has_tensor_content = true;
    tensor.tensor_content = (ProtobufCBinaryData){SIZE, bytes};
    tensor.n_float_val = SIZE / sizeof *floats;
    tensor.float_val = floats;
    tensor.n_double_val = SIZE / sizeof *doubles;
    tensor.double_val = doubles;
    graft_string binary;
    assert_ok(graft_message_encode(&tensor, &arena, &binary, &test_error));
    return binary;
}

static void random_values_survive(void **state) {
    (void)state;
    graft_string binary = random_tensor();
    assert_true(graft_string_equal(to_binary(TENSOR, to_text(TENSOR, binary)), binary));
}

static void a_decimal_comma_changes_nothing(void **state) {
    (void)state;
    graft_string binary = random_tensor(), text = to_text(TENSOR, binary);
    if (!setlocale(LC_NUMERIC, "de_DE.UTF-8") && !setlocale(LC_NUMERIC, "fr_FR.UTF-8"))
        skip();
    assert_true(graft_string_equal(to_text(TENSOR, binary), text));
    assert_true(graft_string_equal(to_binary(TENSOR, text), binary));
    setlocale(LC_NUMERIC, "C");
}

static void lack_of_memory_is_reported(void **state) {
    (void)state;
    graft_string binary = random_tensor(), text = to_text(TENSOR, binary), result;
    graft_status status = GRAFT_ERR_NO_MEMORY;
    for (long allowed = 0; status == GRAFT_ERR_NO_MEMORY; allowed++) {
        test_allocator counter;
        test_allocator_init(&counter);
        counter.successes_left = allowed;
        graft_arena limited;
        graft_arena_init(&limited, &counter.allocator);
        graft_buffer written = {&arena};
        status = graft_text_to_binary(TENSOR, text, &limited, &result, &test_error);
        if (status == GRAFT_OK)
            status = graft_binary_to_text(TENSOR, result, &counter.allocator, graft_buffer_sink(&written),
                                          &test_error);
        assert_int_equal(graft_string_equal(graft_buffer_string(&written), text), status == GRAFT_OK);
        graft_arena_release(&limited);
        assert_int_equal(counter.live_blocks, 0);
    }
    assert_ok(status);
}

static void the_first_field_is_found(void **state) {
    (void)state;
    assert_text(graft_text_first_field(GRAFT_S("\xEF\xBB\xBF# node\r\n\t meta_graphs # x\n {")),
                "meta_graphs");
    assert_text(graft_text_first_field(GRAFT_S("ir_version: 9")), "ir_version");
    assert_text(graft_text_first_field((graft_string){NULL, 0}), "");
    /* A binary GraphDef whose first bytes happen to read as a comment and space. */
    assert_text(graft_text_first_field(GRAFT_S("\n#\n\tnode/name\22\4NoOp")), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_and_layout_are_those_of_protobuf),
        cmocka_unit_test(what_cannot_be_named_is_refused),
        cmocka_unit_test(depth_is_bounded),
        cmocka_unit_test(random_values_survive),
        cmocka_unit_test(a_decimal_comma_changes_nothing),
        cmocka_unit_test(lack_of_memory_is_reported),
        cmocka_unit_test(the_first_field_is_found),
    };
    graft_arena_init(&arena, NULL);
    int failures = run_table(valid_cases, check_valid) + run_table(invalid_cases, check_invalid) +
                   cmocka_run_group_tests(tests, NULL, NULL);
    graft_arena_release(&arena);
    return failures;
}
