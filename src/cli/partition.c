/* The commands that plan. */
#include "plan.h"

const cli_option cli_plan_options[] = {
    {"ops", "LIST", "the ops that the back end supports"},
    {"except", "LIST", "the only ops that it does not support"},
    {"backend", "FILE...", "back-end descriptions in JSON, in priority order"},
    {"name", "NAME", "the name of the back end that --ops or --except describes (default)"},
    {"stateful", NULL, "let it take stateful ops where that is safe"},
    {"engine", NULL, "emit TRTEngineOp nodes instead of portable calls"},
    {"strategy", "NAME", "fewest, or connected: only segments that data edges hold together (fewest)"},
    {"pin", "LIST", "names or globs that stay on the host; NAME=BACKEND allows only that back end"},
    {"group", "LIST", "nodes that stay together, as A+B+C; each may be a glob"},
    {"split-quantized", NULL, "let an op be parted from its dequantize and quantize nodes"},
    {"min-size", "N", "drop segments of fewer than N nodes, not counting constants and identities (1)"},
    {"max-size", "N", "split segments of more than N nodes"},
    {"max-weights", "BYTES", "split segments that use more constant data, such as 64M"},
    {"max-segments", "N", "keep only the N largest segments"},
    {0},
};

static const cli_option report_options[] = {
    {"why", "A,B", "say what keeps two nodes out of one segment"},
    {"json", NULL, "print one JSON object instead of the report"},
    {0},
};

/* Explaining plans again for each unsupported op. Writing a larger model than this does not wait for that. */
enum { MOST_NODES_EXPLAINED = 5000 };

void cli_check_op(cli_job *job, const char *place, graft_string op) {
    graft_string nearest;
    if (!graft_graph_knows_op(job->graphs[0], op, &nearest))
        cli_warn("%s: \"%s\" is neither a known op nor in the model; did you mean \"%s\"?", place,
                 cli_printable(job, op), cli_printable(job, nearest));
}

static void check_op_list(cli_job *job, const char *option) {
    size_t count;
    const graft_string *ops = cli_split(job, cli_value(job, option + strlen("--")), &count);
    for (size_t i = 0; i < count; i++)
        cli_check_op(job, option, ops[i]);
}

static const char *option_text(void *job, const char *name) {
    const char *text = cli_value(job, name);
    for (const cli_option *option = cli_plan_options; text && option->name; option++)
        if (!option->value && !strcmp(option->name, name))
            return "true";
    return text;
}

static graft_status check_usage(cli_job *job, graft_partition_options *options) {
    bool has_files = cli_value(job, "backend");
    if (has_files + !!cli_value(job, "ops") + !!cli_value(job, "except") != 1)
        return cli_misuse(job, "%s needs either --ops or --except, or else --backend", job->command->name);
    if (has_files && (cli_value(job, "name") || cli_value(job, "stateful")))
        return cli_misuse(job, "with --backend, \"name\" and \"stateful\" go in the file");
    graft_status status =
        graft_partition_options_parse(option_text, job, &job->storage, options, &job->error);
    if (status == GRAFT_ERR_ARGUMENT)
        return cli_misuse(job, "--%s", job->error.message);
    if (status == GRAFT_OK && options->max_size && options->min_size > options->max_size)
        return cli_misuse(job, "--min-size %zu is above --max-size %zu", options->min_size,
                          options->max_size);
    return status;
}

static graft_status read_backends(cli_job *job, graft_partition_options *options) {
    graft_backend *backends = cli_allocate(job, job->setting_count + 1, sizeof *backends);
    graft_engine *engine = cli_value(job, "engine") ? cli_allocate(job, 1, sizeof *engine) : NULL;
    size_t count = 0;
    backends[0] = options->backends[0];
    for (size_t i = 0; i < job->setting_count; i++)
        if (!strcmp(job->settings[i].name, "backend"))
            CLI_TRY(cli_read_backend(job, job->settings[i].value, &backends[count++]));
    options->backends = backends;
    options->backend_count = count ? count : 1;
    if (engine)
        CLI_TRY(cli_in_model(
            job, graft_engine_preset(job->graphs[0], "engine", &job->storage, engine, &job->error)));
    for (size_t i = 0; i < options->backend_count; i++)
        backends[i].engine = engine;
    check_op_list(job, "--ops");
    check_op_list(job, "--except");
    return GRAFT_OK;
}

graft_status cli_prepare_plan(cli_job *job, graft_partition_options *options) {
    CLI_TRY(check_usage(job, options));
    CLI_TRY(cli_load(job, 0, false));
    return read_backends(job, options);
}

graft_status cli_make_plan(cli_job *job, const graft_partition_options *options, graft_plan **plan) {
    CLI_TRY(cli_in_model(job, graft_plan_create(job->graphs[0], options, plan, &job->error)));
    cli_end_phase(job, "plan");
    return GRAFT_OK;
}

/* Destroys the plan as soon as it can, so that saving reuses its memory. */
static graft_status apply_and_save(cli_job *job, graft_plan **plan, const char *output) {
    cli_trim_heap();
    CLI_TRY(cli_in_model(job, graft_plan_apply_without_undo(*plan, job->graphs[0], &job->error)));
    graft_plan_destroy(*plan);
    *plan = NULL;
    cli_end_phase(job, "apply");
    return cli_save(job, job->graphs[0], output);
}

static bool is_large(const graft_graph *graph) {
    size_t count = 0;
    for (graft_region_id region = graft_main_region(); region.raw; region = graft_region_next(graph, region))
        for (graft_node_id node = graft_first_node(graph, region); node.raw;
             node = graft_next_node(graph, node))
            if (++count > MOST_NODES_EXPLAINED)
                return true;
    return false;
}

static graft_status partition(cli_job *job) {
    const char *output = cli_value(job, "output"), *why = cli_value(job, "why");
    graft_partition_options options;
    graft_plan *plan;
    cli_report report = {0};
    size_t asked;
    cli_split(job, why, &asked);
    if (why && asked != 2)
        return cli_misuse(job, "--why: expected two nodes, as A,B");
    CLI_TRY(cli_prepare_plan(job, &options));
    options.explain = !output || why || cli_value(job, "json") || !is_large(job->graphs[0]);
    CLI_TRY(cli_make_plan(job, &options, &plan));
    graft_status status = cli_in_model(job, cli_report_plan(job, plan, &options, &report));
    cli_end_phase(job, "report");
    status = cli_finish_report(job, report,
                               output && status == GRAFT_OK ? apply_and_save(job, &plan, output) : status);
    graft_plan_destroy(plan);
    if (status == GRAFT_OK && !cli_value(job, "json"))
        printf(output ? "\nWrote %s\n" : "\nNothing was written; -o OUT saves the result.%s\n",
               output ? output : "");
    return status;
}

const cli_command cli_segment_commands[] = {
    {"partition",
     "cut a model into the fewest segments that a back end can take",
     "MODEL [-o OUT] (--ops LIST | --except LIST | --backend FILE...) [OPTIONS]",
     "  graft partition frozen.pb -o out.pb --except Softmax,MaxPool\n"
     "  graft partition model.onnx --backend npu.json dsp.json --pin 'head/*' --why conv1,conv9\n"
     "  graft partition frozen.pb --ops Conv2D,BiasAdd,Relu --min-size 3 --json\n"
     "  graft partition frozen.pb -o out.pb --except Softmax --inputs image --outputs logits,boxes:1\n",
     1,
     {cli_output_options, cli_plan_options, cli_interface_options, report_options},
     partition},
    {"draw",
     "draw a model, and its segments if a back end is given",
     "MODEL -o OUT.dot|OUT.svg [partition's options]",
     "  graft draw frozen.pb -o model.dot\n"
     "  graft draw model.onnx -o segments.svg --except Softmax,MaxPool\n",
     1,
     {cli_picture_options, cli_plan_options, cli_interface_options},
     cli_draw},
    {0},
};
