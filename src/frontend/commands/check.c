/* The check command. */
#include "../cli.h"

enum { MOST_FAULTS_SHOWN = 1000 };

typedef struct problems {
    cli_job *job;
    json_t *list; /* NULL unless they are to be printed as JSON. */
    size_t count;
} problems;

static bool add_problem(void *user, graft_fault_kind kind, const graft_error *fault) {
    problems *found = user;
    (void)kind;
    if (found->count++ >= MOST_FAULTS_SHOWN)
        return true;
    cli_show_activity(NULL);
    if (found->list)
        json_array_append_new(found->list, cli_json_string(found->job, graft_str(fault->message)));
    else
        fprintf(stderr, "%s: %s\n", found->job->operands[0],
                cli_printable(found->job, graft_str(fault->message)));
    return true;
}

static graft_status check(cli_job *job) {
    problems found = {job, cli_value(job, "json") ? json_array() : NULL};
    graft_status status = cli_load(job, 0, true);
    if (status == GRAFT_OK)
        status = cli_in_model(job, graft_model_find_faults(
                                       job->graphs[0], (graft_fault_sink){add_problem, &found}, &job->error));
    if (found.list && status != GRAFT_OK)
        add_problem(&found, GRAFT_FAULT_STRUCTURE, &job->error);
    if (found.list && !job->misused)
        CLI_TRY(cli_print_json(job, json_pack("{sb sI so}", "valid", !found.count, "problem_count",
                                              (json_int_t)found.count, "problems", found.list)));
    else
        json_decref(found.list);
    CLI_TRY(status);
    if (found.count > MOST_FAULTS_SHOWN)
        return graft_fail(&job->error, GRAFT_ERR_INVALID,
                          "%s: %zu problems, of which the first %d are listed", job->operands[0], found.count,
                          MOST_FAULTS_SHOWN);
    if (found.count)
        return graft_fail(&job->error, GRAFT_ERR_INVALID, "%s: %zu problem%s", job->operands[0], found.count,
                          cli_plural(found.count));
    cli_show_activity(NULL);
    if (!found.list)
        printf("%s: no problems found\n", job->operands[0]);
    return GRAFT_OK;
}

const cli_command cli_check_command = {
    "check",
    "list a model's problems: names, edges, order, ops, attributes and calls",
    "MODEL [--json]",
    "  graft check frozen.pb\n",
    1,
    {cli_json_options},
    check,
};
