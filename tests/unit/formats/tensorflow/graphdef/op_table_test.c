#include "check.h"

#include "formats/protobuf/message.h"
#include "formats/tensorflow/graphdef/op_table.h"
#include "graphdef.pb-c.h"

static GraftTf__OpDef *decode_op(graft_arena *arena, graft_string name) {
    GraftTf__OpDef *op;
    graft_string def;
    assert_true(graft_tf_builtin_op(name, arena, &def));
    assert_ok(graft_message_decode(&graft_tf__op_def__descriptor, def, arena, &op, &test_error));
    assert_true(graft_string_equal(graft_pb_string(op->name), name));
    return op;
}

static void every_op_is_found_and_holds_only_its_signature(void **state) {
    (void)state;
    assert_true(graft_tf_builtin_op_name(1500).size > 0);
    for (size_t i = 0; graft_tf_builtin_op_name(i).size; i++) {
        graft_arena arena;
        graft_arena_init(&arena, NULL);
        graft_string name = graft_tf_builtin_op_name(i);
        assert_true(i == 0 || graft_string_compare(graft_tf_builtin_op_name(i - 1), name) < 0);
        GraftTf__OpDef *op = decode_op(&arena, name);
        assert_false(op->has_summary || op->has_description ||
                     (op->deprecation && op->deprecation->has_explanation));
        for (size_t j = 0; j < op->n_attr; j++)
            assert_false(op->attr[j]->allowed_values || op->attr[j]->has_description);
        graft_arena_release(&arena);
    }
}

static void signatures_keep_what_graphs_need(void **state) {
    (void)state;
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    GraftTf__OpDef *shape = decode_op(&arena, GRAFT_S("Shape"));
    assert_text(graft_pb_string(shape->output_arg[0]->type_attr), "out_type");
    assert_int_equal(shape->attr[1]->default_value->type, GRAFT_TF__DATA_TYPE__DT_INT32);
    assert_text(graft_pb_string(decode_op(&arena, GRAFT_S("Split"))->output_arg[0]->number_attr),
                "num_split");
    assert_true(decode_op(&arena, GRAFT_S("Assign"))->input_arg[0]->is_ref);
    assert_true(decode_op(&arena, GRAFT_S("RandomUniform"))->is_stateful);
    assert_true(decode_op(&arena, GRAFT_S("AddV2"))->is_commutative);
    assert_int_equal(decode_op(&arena, GRAFT_S("TopK"))->deprecation->version, 7);
    graft_arena_release(&arena);
}

static void other_names_are_not_found(void **state) {
    (void)state;
    const char *names[] = {NULL, "A", "Conv2", "Conv2DX", "conv2d", "TwoFloatInputs", "None", "\xff"};
    for (size_t i = 0; i < GRAFT_COUNT(names); i++)
        assert_false(graft_tf_is_builtin_op(graft_str(names[i])));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_is_found_and_holds_only_its_signature),
        cmocka_unit_test(signatures_keep_what_graphs_need),
        cmocka_unit_test(other_names_are_not_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
