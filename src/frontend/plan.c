/* From the options that partition, split and draw share, to a plan. */
#include "plan.h"

#include "costs.h"
#include "simplifying.h"

void cli_check_op(cli_job *job, const char *place, graft_string op) {
    graft_error warning;
    if (graft_graph_check_op_name(job->graphs[0], op, &warning) != GRAFT_OK)
        cli_warn("%s: %s", place, cli_printable(job, graft_str(warning.message)));
}

static void check_op_list(cli_job *job, const char *option) {
    size_t count;
    const graft_string *ops = cli_split(job, cli_value(job, option + strlen("--")), &count);
    for (size_t i = 0; i < count; i++)
        cli_check_op(job, option, ops[i]);
}

static const char *option_text(void *job, const char *name) {
    const char *text = cli_value(job, name);
    const graft_option *option;
    for (size_t i = 0; text && (option = graft_partition_option(i)); i++)
        if (!option->value && !strcmp(option->name, name))
            return "true";
    return text;
}

static graft_status check_usage(cli_job *job, graft_partition_options *options) {
    bool has_files = cli_value(job, "backend");
    if (has_files + !!cli_value(job, "ops") + !!cli_value(job, "except") > 1)
        return cli_misuse(job, "%s takes only one of --ops, --except and --backend", job->command->name);
    if (has_files && (cli_value(job, "name") || cli_value(job, "stateful")))
        return cli_misuse(job, "with --backend, \"name\" and \"stateful\" go in the file");
    if (job->command->plans && !cli_value(job, "simplify") &&
        (cli_value(job, "exact") || cli_value(job, "skip")))
        return cli_misuse(job, "--exact and --skip go with --simplify");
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
    CLI_TRY(cli_read_times(job, options));
    return read_backends(job, options);
}

graft_status cli_make_plan(cli_job *job, graft_partition_options *options, graft_plan **plan) {
    if (cli_value(job, "simplify"))
        CLI_TRY(cli_simplify(job, options, NULL));
    cli_drop_stale_times(job, options);
    CLI_TRY(cli_in_model(job, graft_prepare_and_plan(job->graphs[0], options, plan, &job->error)));
    cli_end_phase(job, "plan");
    return GRAFT_OK;
}

bool cli_is_large(const graft_graph *graph) {
    /* Explaining plans again for each unsupported op. Writing a larger model than this does not wait for
     * that. */
    enum { MOST_NODES_EXPLAINED = 5000 };
    size_t count = 0;
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region)
            if (++count > MOST_NODES_EXPLAINED)
                return true;
    return false;
}
