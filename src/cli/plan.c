/* From the options that partition, split and draw share, to a plan. */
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
