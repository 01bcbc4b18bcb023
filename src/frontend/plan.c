/* From the options that partition, split and draw share, to a plan. */
#include "plan.h"

#include "simplifying.h"

void front_check_op(front_job *job, const char *place, graft_string op) {
    graft_error warning;
    if (graft_graph_check_op_name(job->graphs[0], op, &warning) != GRAFT_OK)
        front_warn(job, "%s: %s", place, front_printable(job, graft_str(warning.message)));
}

static void check_op_list(front_job *job, const char *option) {
    size_t count;
    const graft_string *ops = front_split_list(job, front_value(job, option + strlen("--")), &count);
    for (size_t i = 0; i < count; i++)
        front_check_op(job, option, ops[i]);
}

static const char *option_text(void *job, const char *name) {
    const char *text = front_value(job, name);
    const graft_option *option;
    for (size_t i = 0; text && (option = graft_partition_option(i)); i++)
        if (!option->value && !strcmp(option->name, name))
            return "true";
    return text;
}

static graft_status check_usage(front_job *job, graft_partition_options *options) {
    bool has_files = front_value(job, "backend");
    if (has_files + !!front_value(job, "ops") + !!front_value(job, "except") > 1)
        return front_misuse(job, "%s takes only one of --ops, --except and --backend", job->command->name);
    if (has_files && (front_value(job, "name") || front_value(job, "stateful")))
        return front_misuse(job, "with --backend, \"name\" and \"stateful\" go in the file");
    if (job->command->plans && !front_value(job, "simplify") &&
        (front_value(job, "exact") || front_value(job, "skip")))
        return front_misuse(job, "--exact and --skip go with --simplify");
    graft_status status =
        graft_partition_options_parse(option_text, job, &job->storage, options, &job->error);
    if (status == GRAFT_ERR_ARGUMENT)
        return front_misuse(job, "--%s", job->error.message);
    if (status == GRAFT_OK && options->max_size && options->min_size > options->max_size)
        return front_misuse(job, "--min-size %zu is above --max-size %zu", options->min_size,
                            options->max_size);
    return status;
}

static graft_status read_backends(front_job *job, graft_partition_options *options) {
    graft_backend *backends = front_allocate(job, job->setting_count + 1, sizeof *backends);
    graft_engine *engine = front_value(job, "engine") ? front_allocate(job, 1, sizeof *engine) : NULL;
    FRONT_TRY(front_check_memory(job));
    size_t count = 0;
    backends[0] = options->backends[0];
    front_take_hooks(&backends[0], front_find_own_backend(job, ""));
    for (size_t i = 0; i < job->setting_count; i++)
        if (!strcmp(job->settings[i].name, "backend"))
            FRONT_TRY(front_read_backend(job, job->settings[i].value, &backends[count++]));
    options->backends = backends;
    options->backend_count = count ? count : 1;
    if (engine)
        FRONT_TRY(front_in_model(
            job, graft_engine_preset(job->graphs[0], "engine", &job->storage, engine, &job->error)));
    for (size_t i = 0; i < options->backend_count; i++)
        backends[i].engine = engine;
    check_op_list(job, "--ops");
    check_op_list(job, "--except");
    return GRAFT_OK;
}

bool front_has_backend(const front_job *job) {
    return front_value(job, "backend") || front_value(job, "ops") || front_value(job, "except") ||
           front_find_own_backend(job, "");
}

graft_status front_prepare_plan(front_job *job, graft_partition_options *options) {
    FRONT_TRY(check_usage(job, options));
    FRONT_TRY(front_load(job, 0, false));
    FRONT_TRY(front_read_times(job, options));
    FRONT_TRY(read_backends(job, options));
    return front_check_memory(job);
}

graft_status front_make_plan(front_job *job, graft_partition_options *options, graft_plan **plan) {
    if (front_value(job, "simplify"))
        FRONT_TRY(front_simplify(job, options, NULL));
    FRONT_TRY(front_drop_stale_times(job, options));
    front_show_activity(job, "planning");
    FRONT_TRY(front_in_model(job, graft_prepare_and_plan(job->graphs[0], options, plan, &job->error)));
    front_end_phase(job, "plan");
    return GRAFT_OK;
}

bool front_is_large(const graft_graph *graph) {
    /* Advice takes another plan for each unsupported op, and a trial of --simplify. A job on a larger model
     * than this does not wait for those. */
    enum { MOST_NODES_EXPLAINED = 5000 };
    size_t count = 0;
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region)
            if (++count > MOST_NODES_EXPLAINED)
                return true;
    return false;
}
