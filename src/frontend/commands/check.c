/* The check command. */
#include "../report/shapes.h"

enum { MOST_FAULTS_SHOWN = 1000 };

typedef struct problems {
    front_job *job;
    json_t *list; /* NULL unless they are to be printed as JSON. */
    size_t count;
} problems;

static bool add_problem(void *user, graft_fault_kind kind, const graft_error *fault) {
    problems *found = user;
    (void)kind;
    if (found->count++ >= MOST_FAULTS_SHOWN)
        return true;
    if (found->list)
        front_append(found->job, found->list, front_json_string(found->job, graft_str(fault->message)));
    if (front_wants_text(found->job))
        front_tell(found->job, FRONT_FAULT,
                   front_format(found->job, "%s: %s", found->job->operands[0],
                                front_printable(found->job, graft_str(fault->message))));
    return true;
}

/* Inference needs a graph with no other fault. */
static graft_status check_shapes(problems *found) {
    front_job *job = found->job;
    graft_shapes *shapes;
    FRONT_TRY(front_shapes(job, &shapes));
    graft_status status = graft_shapes_check(shapes, &job->error);
    if (status != GRAFT_ERR_INVALID)
        return status;
    add_problem(found, GRAFT_FAULT_OP, &job->error);
    return GRAFT_OK;
}

static graft_status check(front_job *job) {
    problems found = {job, front_wants_json(job) ? json_array() : NULL};
    FRONT_NEED(job, found.list || !front_wants_json(job));
    graft_status status = front_load(job, 0, true);
    if (status == GRAFT_OK)
        status = front_in_model(
            job,
            graft_model_find_faults(job->graphs[0], (graft_fault_sink){add_problem, &found}, &job->error));
    if (status == GRAFT_OK && !found.count)
        status = front_in_model(job, check_shapes(&found));
    if (found.list && status != GRAFT_OK)
        add_problem(&found, GRAFT_FAULT_STRUCTURE, &job->error);
    if (found.list && !job->misused)
        FRONT_TRY(front_report_json(job, json_pack("{sb sI so}", "valid", !found.count, "problem_count",
                                                   (json_int_t)found.count, "problems", found.list)));
    else
        json_decref(found.list);
    FRONT_TRY(status);
    job->has_verdict = true;
    if (found.count > MOST_FAULTS_SHOWN)
        return graft_fail(&job->error, GRAFT_ERR_INVALID,
                          "%s: %zu problems, of which the first %d are listed", job->operands[0], found.count,
                          MOST_FAULTS_SHOWN);
    if (found.count)
        return graft_fail(&job->error, GRAFT_ERR_INVALID, "%s: %zu problem%s", job->operands[0], found.count,
                          front_plural(found.count));
    if (front_wants_text(job))
        front_print(job, "%s: no problems found\n", job->operands[0]);
    return GRAFT_OK;
}

const front_command front_check_command = {
    "check",
    "list a model's problems: names, edges, order, ops, attributes, calls and shapes",
    "MODEL [--json]",
    "  graft check frozen.pb\n",
    1,
    {front_json_options},
    check,
};
