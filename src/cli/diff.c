/* The diff command. */
#include "cli.h"

#include <errno.h>

enum { DEFAULT_LIMIT = 20 };

typedef struct listing {
    cli_job *job;
    size_t count, limit;
    json_t *json; /* NULL for text. */
} listing;

static bool list_difference(void *user, const graft_difference *difference) {
    static const char *const kinds[] = {
        [GRAFT_DIFFERS_IN_NODES] = "node",          [GRAFT_DIFFERS_IN_FUNCTIONS] = "function",
        [GRAFT_DIFFERS_IN_INTERFACE] = "interface", [GRAFT_DIFFERS_IN_OP] = "op",
        [GRAFT_DIFFERS_IN_DEVICE] = "device",       [GRAFT_DIFFERS_IN_INPUTS] = "input",
        [GRAFT_DIFFERS_IN_CONTROLS] = "control",    [GRAFT_DIFFERS_IN_OUTPUTS] = "output",
        [GRAFT_DIFFERS_IN_ATTRS] = "attribute"};
    listing *list = user;
    if (list->count++ == list->limit && list->limit)
        return false;
    cli_show_activity(NULL);
    graft_string message = graft_str(difference->message);
    if (list->json)
        json_array_append_new(list->json, json_pack("{ss so}", "kind", kinds[difference->kind], "message",
                                                    cli_json_string(list->job, message)));
    else
        puts(cli_printable(list->job, message));
    return true;
}

static graft_status read_external(void *user, const graft_graph *graph, const graft_tensor *tensor,
                                  char *bytes, graft_error *err) {
    cli_job *job = ((listing *)user)->job;
    const char *model = job->operands[graph != job->graphs[0]], *slash = strrchr(model, '/');
    const char *path =
        cli_format(job, "%.*s%.*s", slash ? (int)(slash + 1 - model) : 0, model, GRAFT_FMT(tensor->location));
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return graft_fail(err, GRAFT_ERR_IO, "%s: %s", path, strerror(errno));
    bool is_whole = fseeko(stream, (off_t)tensor->offset, SEEK_SET) == 0 &&
                    fread(bytes, 1, (size_t)tensor->length, stream) == tensor->length;
    fclose(stream);
    return is_whole ? GRAFT_OK
                    : graft_fail(err, GRAFT_ERR_IO, "%s: a tensor could not be read in full", path);
}

/* An incomplete model can be compared too, but only a strict load vouches for the paths of its data. */
static graft_status load(cli_job *job, size_t operand, graft_diff_options *options) {
    if (cli_load(job, operand, false) == GRAFT_OK)
        return GRAFT_OK;
    graft_error fault = job->error;
    CLI_TRY(cli_load(job, operand, true));
    options->read_external = NULL;
    if (strcmp(graft_graph_format(job->graphs[operand]), "onnx") == 0)
        cli_warn("%s; any external data is compared by its location only",
                 cli_printable(job, graft_str(fault.message)));
    return GRAFT_OK;
}

static graft_status diff(cli_job *job) {
    listing list = {job, .limit = DEFAULT_LIMIT};
    graft_diff_options options = {sizeof options, list_difference, &list, read_external};
    bool same;
    CLI_TRY(cli_count(job, "limit", &list.limit));
    CLI_TRY(load(job, 0, &options));
    CLI_TRY(load(job, 1, &options));
    list.json = cli_value(job, "json") ? json_array() : NULL;
    graft_status status = graft_graph_diff(job->graphs[0], job->graphs[1], &options, &same, &job->error);
    bool has_more = list.limit && list.count > list.limit;
    cli_end_phase(job, "diff");
    if (status == GRAFT_OK && list.json)
        status = cli_print_json(
            job, json_pack("{sb sO sb}", "same", same, "differences", list.json, "more", has_more));
    else if (status == GRAFT_OK && (same || has_more))
        puts(same ? "The graphs are the same." : "There are more differences; --limit 0 lists all.");
    json_decref(list.json);
    CLI_TRY(status);
    return same ? GRAFT_OK : graft_fail(&job->error, GRAFT_ERR_INVALID, "%s", "");
}

static const cli_option diff_options[] = {
    {"limit", "N", "list at most N differences (20); 0 lists all"},
    {0},
};

const cli_command cli_diff_command = {
    "diff",
    "compare two graphs, whatever the order of their nodes",
    "MODEL MODEL [OPTIONS]",
    "  graft diff before.pb after.pb\n  graft diff a.onnx b.onnx --limit 0 --json\n",
    2,
    {diff_options, cli_json_options},
    diff,
};
