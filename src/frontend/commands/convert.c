/* The convert command. */
#include "../job.h"

typedef struct missing_inputs {
    size_t count;
    graft_error first;
} missing_inputs;

static bool accept_missing(void *user, graft_fault_kind kind, const graft_error *fault) {
    missing_inputs *missing = user;
    if (!missing->count++)
        missing->first = *fault;
    return kind == GRAFT_FAULT_MISSING_PRODUCER;
}

/* No producer needs to be there, but all else must be sound. */
static graft_status load_to_copy(front_job *job) {
    missing_inputs missing = {0};
    graft_fault_sink sink = {accept_missing, &missing, .structure_only = true};
    FRONT_TRY(front_load(job, 0, true));
    FRONT_TRY(front_in_model(job, graft_graph_find_faults(job->graphs[0], sink, &job->error)));
    if (missing.count)
        front_warn(job, "%s is incomplete: %s (%zu such input%s; `graft check` lists them)", job->operands[0],
                   front_printable(job, graft_str(missing.first.message)), missing.count,
                   front_plural(missing.count));
    return GRAFT_OK;
}

static graft_status convert(front_job *job) {
    const char *output;
    FRONT_TRY(front_output_path(job, &output));
    FRONT_TRY(load_to_copy(job));
    return front_save(job, job->graphs[0], output);
}

const front_command front_convert_command = {
    "convert",
    "write a model again, as binary or as text",
    "MODEL -o OUT",
    "  graft convert frozen.pb -o frozen.pbtxt\n  graft convert frozen.pbtxt -o frozen.pb\n",
    1,
    {front_output_options},
    convert,
};
