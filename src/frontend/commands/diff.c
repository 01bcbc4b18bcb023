/* The diff command. */
#include "../job.h"

enum { DEFAULT_LIMIT = 20 };

typedef struct listing {
    front_job *job;
    size_t count, limit;
    json_t *json; /* NULL for text alone. */
} listing;

static bool list_difference(void *user, const graft_difference *difference) {
    static const char *const kinds[] = {
        [GRAFT_DIFFERS_IN_NODES] = "node",          [GRAFT_DIFFERS_IN_FUNCTIONS] = "function",
        [GRAFT_DIFFERS_IN_INTERFACE] = "interface", [GRAFT_DIFFERS_IN_OP] = "op",
        [GRAFT_DIFFERS_IN_DEVICE] = "device",       [GRAFT_DIFFERS_IN_INPUTS] = "input",
        [GRAFT_DIFFERS_IN_CONTROLS] = "control",    [GRAFT_DIFFERS_IN_OUTPUTS] = "output",
        [GRAFT_DIFFERS_IN_ATTRS] = "attribute",     [GRAFT_DIFFERS_IN_MODEL] = "model",
        [GRAFT_DIFFERS_IN_FILES] = "file"};
    listing *list = user;
    if (list->count++ == list->limit && list->limit)
        return false;
    graft_string message = graft_str(difference->message);
    if (list->json)
        front_append(list->job, list->json,
                     json_pack("{ss so}", "kind", kinds[difference->kind], "message",
                               front_json_string(list->job, message)));
    if (front_wants_text(list->job))
        front_print(list->job, "%s\n", front_printable(list->job, message));
    return true;
}

static graft_status diff(front_job *job) {
    listing list = {job, .limit = DEFAULT_LIMIT};
    graft_diff_options options = {sizeof options, list_difference, &list};
    bool same;
    FRONT_TRY(front_read_count(job, "limit", &list.limit));
    FRONT_TRY(front_load(job, 0, true));
    FRONT_TRY(front_load(job, 1, true));
    list.json = front_wants_json(job) ? json_array() : NULL;
    FRONT_NEED(job, list.json || !front_wants_json(job));
    graft_status status = graft_model_diff(job->graphs[0], job->graphs[1], &options, &same, &job->error);
    bool has_more = list.limit && list.count > list.limit;
    front_end_phase(job, "diff");
    if (status == GRAFT_OK && list.json)
        status = front_report_json(
            job, json_pack("{sb sO sb}", "same", same, "differences", list.json, "more", has_more));
    if (status == GRAFT_OK && front_wants_text(job) && (same || has_more))
        front_print(job, "%s\n",
                    same ? "The graphs are the same." : "There are more differences; --limit 0 lists all.");
    json_decref(list.json);
    FRONT_TRY(status);
    job->has_verdict = true;
    return same ? GRAFT_OK : graft_fail(&job->error, GRAFT_ERR_INVALID, "%s", "");
}

static const graft_option diff_options[] = {
    {"limit", "N", "list at most N differences (20); 0 lists all"},
    {0},
};

const front_command front_diff_command = {
    "diff",
    "compare two models and their weights, whatever the order of their nodes",
    "MODEL MODEL [OPTIONS]",
    "  graft diff before.pb after.pb\n  graft diff a.onnx b.onnx --limit 0 --json\n",
    2,
    {diff_options, front_json_options},
    diff,
};
