/* The simplify command. */
#include "../plan.h"
#include "../simplifying.h"

enum { MOST_OPS_SHOWN = 12 };

/* The model's size as it is now. Constants are counted apart from other nodes. */
static json_t *describe_size(front_job *job) {
    front_constants constants = front_count_constants(job);
    front_tally ops = front_tally_ops(job, GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_IMPLICIT);
    json_int_t nodes = 0;
    for (size_t i = 0; i < ops.count; i++)
        nodes += (json_int_t)ops.rows[i].count;
    return json_pack("{sI sI sI so}", "nodes", nodes, "constants", constants.count, "constant_bytes",
                     constants.bytes, "ops", front_json_op_counts(job, &ops));
}

static json_int_t number_in(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void print_row(front_job *job, const char *label, const json_t *before, const json_t *after,
                      const char *key) {
    front_print(job, "  %-28s %12lld %12lld\n", label, (long long)number_in(before, key),
                (long long)number_in(after, key));
}

/* The ops whose counts have changed, the commonest first. */
static void print_ops(front_job *job, json_t *before, json_t *after) {
    size_t changed = 0;
    const char *op;
    json_t *count;
    for (int is_new = 0; is_new < 2; is_new++)
        json_object_foreach(is_new ? after : before, op, count) {
            if (number_in(before, op) != number_in(after, op) && !(is_new && number_in(before, op)) &&
                changed++ < MOST_OPS_SHOWN)
                print_row(job, op, before, after, op);
        }
    if (changed > MOST_OPS_SHOWN)
        front_print(job, "  and %zu more; --json lists them all\n", changed - MOST_OPS_SHOWN);
}

static void print_report(front_job *job, const json_t *report) {
    const json_t *before = json_object_get(report, "before"), *after = json_object_get(report, "after");
    const json_t *rewrites = json_object_get(report, "rewrites");
    front_print(job, "%s: %lld -> %lld nodes, besides constants\n", job->operands[0],
                (long long)number_in(before, "nodes"), (long long)number_in(after, "nodes"));
    if (!json_object_size(rewrites)) {
        front_print(job, "Nothing to simplify.\n");
        return;
    }
    front_print(job, "\n  %-28s %12s %12s\n", "", "before", "after");
    print_ops(job, json_object_get(before, "ops"), json_object_get(after, "ops"));
    print_row(job, "constants", before, after, "constants");
    print_row(job, "bytes in constants", before, after, "constant_bytes");
    front_print(job, "\nRewrites:\n");
    const graft_simplification *each;
    for (size_t i = 0; (each = graft_simplification_at(i)); i++)
        if (number_in(rewrites, each->name))
            front_print(job, "  %7lld  %-11s %s\n", (long long)number_in(rewrites, each->name), each->name,
                        each->summary);
}

static graft_status simplify(front_job *job) {
    const char *output;
    FRONT_TRY(front_output_path(job, &output));
    graft_partition_options partition;
    bool lowers = front_has_backend(job);
    FRONT_TRY(front_prepare_plan(job, &partition));
    json_t *rewrites = json_object(),
           *report = json_pack("{so so}", "before", describe_size(job), "rewrites", rewrites);
    FRONT_NEED(job, report);
    graft_status status = front_simplify(job, lowers ? &partition : NULL, rewrites);
    status = status == GRAFT_OK ? front_save(job, job->graphs[0], output) : status;
    if (status == GRAFT_OK && lowers)
        front_set(job, report, "lowered", front_lowered_as_json(job));
    if (status == GRAFT_OK)
        front_set(job, report, "after", describe_size(job));
    if (status == GRAFT_OK && front_wants_text(job)) {
        print_report(job, report);
        front_put(&job->text, front_lowered_as_text(job));
        if (output)
            front_print(job, "\nWrote %s\n", output);
    }
    if (status == GRAFT_OK && front_wants_json(job))
        status = front_report_json(job, json_incref(report));
    json_decref(report);
    return status;
}

static void list_simplifications(front_buffer *text) {
    front_put(text, "\nRewrites, for --skip (--exact leaves out those with a star):\n");
    const graft_simplification *each;
    for (size_t i = 0; (each = graft_simplification_at(i)); i++)
        front_put_format(text, "  %-11s %c %s\n", each->name, each->rounds ? '*' : ' ', each->summary);
}

static const graft_option lowering_options[] = {
    {"backend", "FILE...", "also rewrite ops into those that these back ends have"},
    {"ops", "LIST", "the same, for a back end with these ops"},
    {"except", "LIST", "the same, for one with all ops but these"},
    {0},
};

const front_command front_simplify_command = {
    "simplify",
    "fold constants and shape arithmetic, and remove what does nothing",
    "MODEL -o OUT [OPTIONS]",
    "  graft simplify model.onnx -o small.onnx\n"
    "  graft simplify model.onnx -o small.onnx --dim batch=1,sequence=128\n"
    "  graft simplify model.onnx -o for_npu.onnx --backend qnn --dim batch=1\n"
    "  graft simplify frozen.pb -o small.pb --outputs scores --skip weights\n",
    1,
    {front_output_options, lowering_options, front_rewrite_options, front_interface_options,
     front_json_options},
    simplify,
    list_simplifications,
};
