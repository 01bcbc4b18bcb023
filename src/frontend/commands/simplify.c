/* The simplify command. */
#include "../plan.h"
#include "../simplifying.h"

enum { MOST_OPS_SHOWN = 12 };

/* A model's size at one moment. */
typedef struct census {
    json_t *ops; /* How many nodes each has. Constants are counted apart. */
    json_int_t nodes, constants, bytes;
} census;

static census take_census(cli_job *job) {
    const graft_graph *graph = job->graphs[0];
    census all = {json_object()};
    cli_tally ops = {0};
    graft_arena scratch;
    graft_arena_init(&scratch, job->allocator);
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region) {
            uint32_t traits = graft_node_traits(graph, node);
            graft_port port = graft_output_of(node, 0);
            graft_shape shape;
            if (!(traits & (GRAFT_TRAIT_CONSTANT | GRAFT_TRAIT_IMPLICIT))) {
                cli_tally_add(job, &ops, graph, node, NULL);
                all.nodes++;
            } else if (graft_port_shape(graph, port, &scratch, &shape, NULL) == GRAFT_OK) {
                int64_t count = graft_shape_elements(shape);
                all.bytes += count > 0 && count < INT64_MAX >> 24
                                 ? (count * graft_type_bits(graft_port_type(graph, port)) + 7) / 8
                                 : 0;
                all.constants++;
            }
            graft_arena_release(&scratch);
        }
    cli_tally_sort(&ops);
    for (size_t i = 0; i < ops.count; i++)
        json_object_set_new(all.ops, cli_printable(job, ops.rows[i].op),
                            json_integer((json_int_t)ops.rows[i].count));
    return all;
}

static json_t *describe(census all) {
    return json_pack("{sI sI sI so}", "nodes", all.nodes, "constants", all.constants, "constant_bytes",
                     all.bytes, "ops", all.ops);
}

static json_int_t number_in(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void print_row(const char *label, const json_t *before, const json_t *after, const char *key) {
    printf("  %-28s %12lld %12lld\n", label, (long long)number_in(before, key),
           (long long)number_in(after, key));
}

/* The ops whose counts have changed, the commonest first. */
static void print_ops(json_t *before, json_t *after) {
    size_t changed = 0;
    const char *op;
    json_t *count;
    for (int is_new = 0; is_new < 2; is_new++)
        json_object_foreach(is_new ? after : before, op, count) {
            if (number_in(before, op) != number_in(after, op) && !(is_new && number_in(before, op)) &&
                changed++ < MOST_OPS_SHOWN)
                print_row(op, before, after, op);
        }
    if (changed > MOST_OPS_SHOWN)
        printf("  and %zu more; --json lists them all\n", changed - MOST_OPS_SHOWN);
}

static void print_report(cli_job *job, const json_t *report) {
    const json_t *before = json_object_get(report, "before"), *after = json_object_get(report, "after");
    const json_t *rewrites = json_object_get(report, "rewrites");
    printf("%s: %lld -> %lld nodes, besides constants\n", job->operands[0],
           (long long)number_in(before, "nodes"), (long long)number_in(after, "nodes"));
    if (!json_object_size(rewrites)) {
        puts("Nothing to simplify.");
        return;
    }
    printf("\n  %-28s %12s %12s\n", "", "before", "after");
    print_ops(json_object_get(before, "ops"), json_object_get(after, "ops"));
    print_row("constants", before, after, "constants");
    print_row("bytes in constants", before, after, "constant_bytes");
    puts("\nRewrites:");
    const graft_simplification *each;
    for (size_t i = 0; (each = graft_simplification_at(i)); i++)
        if (number_in(rewrites, each->name))
            printf("  %7lld  %-11s %s\n", (long long)number_in(rewrites, each->name), each->name,
                   each->summary);
}

static graft_status simplify(cli_job *job) {
    const char *output;
    CLI_TRY(cli_required(job, "output", &output));
    graft_partition_options partition;
    bool lowers = cli_value(job, "backend") || cli_value(job, "ops") || cli_value(job, "except");
    CLI_TRY(cli_prepare_plan(job, &partition));
    json_t *rewrites = json_object(),
           *report = json_pack("{so so}", "before", describe(take_census(job)), "rewrites", rewrites);
    if (!report)
        return cli_print_json(job, report);
    graft_status status = cli_simplify(job, lowers ? &partition : NULL, rewrites);
    status = status == GRAFT_OK ? cli_save(job, job->graphs[0], output) : status;
    if (status == GRAFT_OK && lowers)
        json_object_set_new(report, "lowered", cli_lowered_as_json(job));
    cli_show_activity(NULL);
    if (status == GRAFT_OK)
        json_object_set_new(report, "after", describe(take_census(job)));
    if (status == GRAFT_OK && cli_value(job, "json"))
        return cli_print_json(job, report);
    if (status == GRAFT_OK) {
        print_report(job, report);
        printf("%s\nWrote %s\n", cli_lowered_as_text(job), output);
    }
    json_decref(report);
    return status;
}

static void list_simplifications(void) {
    puts("\nRewrites, for --skip (--exact leaves out those with a star):");
    const graft_simplification *each;
    for (size_t i = 0; (each = graft_simplification_at(i)); i++)
        printf("  %-11s %c %s\n", each->name, each->rounds ? '*' : ' ', each->summary);
}

static const cli_option lowering_options[] = {
    {"backend", "FILE...", "also rewrite ops into those that these back ends have"},
    {"ops", "LIST", "the same, for a back end with these ops"},
    {"except", "LIST", "the same, for one with all ops but these"},
    {0},
};

const cli_command cli_simplify_command = {
    "simplify",
    "fold constants and shape arithmetic, and remove what does nothing",
    "MODEL -o OUT [OPTIONS]",
    "  graft simplify model.onnx -o small.onnx\n"
    "  graft simplify model.onnx -o small.onnx --dim batch=1,sequence=128\n"
    "  graft simplify model.onnx -o for_npu.onnx --backend npu.json\n"
    "  graft simplify frozen.pb -o small.pb --outputs scores --skip weights\n",
    1,
    {cli_output_options, lowering_options, cli_simplify_options + 1, cli_interface_options, cli_json_options},
    simplify,
    list_simplifications,
};
