/* The backends command. */
#include "../backends/shipped.h"
#include "../text/json_writer.h"

static graft_status list(front_job *job) {
    front_json_writer out = {job};
    if (front_wants_json(job))
        front_json_open(&out, NULL, '{');
    for (const front_description *each = front_shipped; each->name; each++) {
        json_t *root;
        FRONT_TRY(front_parse_json(job, each->name, graft_str(each->text), 0, &root));
        front_print(job, "%-9s %s\n%-9s Source: %s\n", each->name,
                    json_string_value(json_object_get(root, "description")), "",
                    json_string_value(json_object_get(root, "source")));
        if (front_wants_json(job))
            front_json_value(&out, each->name, json_incref(root));
        json_decref(root);
    }
    if (front_wants_json(job))
        front_json_close(&out, '}');
    front_print(job, "\n`--backend NAME` uses one, and `graft backends NAME` prints its file.\n");
    return GRAFT_OK;
}

static graft_status backends(front_job *job) {
    graft_string text;
    if (!job->operands[0])
        return list(job);
    FRONT_TRY(front_find_shipped(job, job->operands[0], NULL, &text));
    front_put(&job->text, text.data);
    return GRAFT_OK;
}

const front_command front_backends_command = {
    "backends",
    "list the back-end descriptions that ship with graft, or print one",
    "[NAME]",
    "  graft backends\n"
    "  graft backends qnn >mine.json\n",
    1,
    .run = backends,
    .reads_no_model = true,
};
