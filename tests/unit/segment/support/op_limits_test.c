/* A back end's limits on an op. */
#include "passes.h"

#define PRODUCT "x = Placeholder() {dtype = float32}; m = MatMul(x, x) {T = float32}"
#define RULE(...)                                                                                            \
    { sizeof(graft_op_rule), "MatMul", __VA_ARGS__ }

static const graft_type types[] = {GRAFT_TYPE_INT8, GRAFT_TYPE_FLOAT32};
static const int64_t flags[] = {0, 1};
static const graft_attr transposes[] = {{{"transpose_a", 11}, GRAFT_ATTR_INT, false, 1, {&flags[1]}},
                                        {{"transpose_a", 11}, GRAFT_ATTR_INT, false, 1, {&flags[0]}}};
static const uint32_t second_slot = 1;
static const graft_attr_range flag_ranges[] = {{"transpose_a", 1, 1}, {"transpose_a", 0, 1}};
static const graft_size_range small = {0, 8};

static const struct rule_case {
    const char *name;
    graft_op_rule rule;
    const char *reason;
} rules[] = {
    {"a listed type", RULE(.types = types, .type_count = 2)},
    {"another type", RULE(.types = types, .type_count = 1),
     "input 0 is float32, which the back end does not take"},
    {"a default value", RULE(.attrs = transposes, .attr_count = 2)},
    {"another value", RULE(.attrs = transposes, .attr_count = 1),
     "attribute transpose_a is false, which the back end does not take"},
    {"a value in range", RULE(.attr_ranges = flag_ranges, .attr_range_count = 2)},
    {"a value out of range", RULE(.attr_ranges = flag_ranges, .attr_range_count = 1),
     "attribute transpose_a is false, which the back end does not take"},
    {"unknown sizes", RULE(.sizes = &small, .size_count = 1), "the rank of input 0 is unknown"},
    {"a rule for all other ops", {sizeof(graft_op_rule), GRAFT_OTHER_OPS, types, 2}},
    {"an unknown rank", RULE(.ranks = 1 << 2), "the rank of input 0 is unknown"},
    {"an unknown version", RULE(.min_version = 7), "its opset version is unknown"},
    {"another device", RULE(.device = "*GPU*"), "its device, \"\", is not \"*GPU*\""},
    {"a weight that is fed", RULE(.constant_inputs = &second_slot, .constant_input_count = 1),
     "input 1 is a value that callers can feed, not a constant"},
};

static void check_rule(void **state) {
    const struct rule_case *row = *state;
    graft_backend backend = {sizeof backend, .rules = &row->rule, .rule_count = 1};
    test_expect_plan("graphdef", PRODUCT,
                     &(graft_partition_options){sizeof(graft_partition_options), &backend, 1},
                     row->reason ? "" : "{m}", row->reason);
}

int main(void) {
    return run_table(rules, check_rule);
}
