/* The back-end descriptions that ship with graft, and the command that shows them. */
#include "../plan.h"

static const char coreml[] = {
#include "backends/coreml.inc"
};
static const char nnapi[] = {
#include "backends/nnapi.inc"
};
static const char qnn[] = {
#include "backends/qnn.inc"
};
static const char rknpu[] = {
#include "backends/rknpu.inc"
};
static const char tensorrt[] = {
#include "backends/tensorrt.inc"
};

static const struct description {
    const char *name, *text;
} shipped[] = {{"coreml", coreml}, {"nnapi", nnapi},       {"qnn", qnn},
               {"rknpu", rknpu},   {"tensorrt", tensorrt}, {0}};

graft_status cli_find_shipped(cli_job *job, const char *name, const char *preface, graft_string *text) {
    const char *names = "";
    for (const struct description *each = shipped; each->name; each++) {
        *text = graft_str(each->text);
        if (!strcmp(each->name, name))
            return GRAFT_OK;
        names = cli_format(job, "%s%s%s", names, *names ? ", " : "", each->name);
    }
    return graft_fail(&job->error, GRAFT_ERR_NOT_FOUND, "%s%sno description is named \"%s\"; graft has %s",
                      preface ? preface : "", preface ? ", and " : "", name, names);
}

static graft_status list(cli_job *job) {
    for (const struct description *each = shipped; each->name; each++) {
        json_t *root;
        CLI_TRY(cli_parse_json(job, each->name, graft_str(each->text), 0, &root));
        printf("%-9s %s\n%-9s Source: %s\n", each->name,
               json_string_value(json_object_get(root, "description")), "",
               json_string_value(json_object_get(root, "source")));
        json_decref(root);
    }
    puts("\n`--backend NAME` uses one, and `graft backends NAME` prints its file.");
    return GRAFT_OK;
}

static graft_status backends(cli_job *job) {
    graft_string text;
    if (!job->operands[0])
        return list(job);
    CLI_TRY(cli_find_shipped(job, job->operands[0], NULL, &text));
    fputs(text.data, stdout);
    return GRAFT_OK;
}

const cli_command cli_backends_command = {
    "backends",
    "list the back-end descriptions that ship with graft, or print one",
    "[NAME]",
    "  graft backends\n"
    "  graft backends qnn >mine.json\n",
    1,
    .run = backends,
    .reads_no_model = true,
};
