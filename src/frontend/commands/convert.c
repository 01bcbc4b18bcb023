/* The convert command. */
#include "../cli.h"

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
static graft_status load_to_copy(cli_job *job) {
    missing_inputs missing = {0};
    graft_fault_sink sink = {accept_missing, &missing, .structure_only = true};
    CLI_TRY(cli_load(job, 0, true));
    CLI_TRY(cli_in_model(job, graft_graph_find_faults(job->graphs[0], sink, &job->error)));
    if (missing.count)
        cli_warn("%s is incomplete: %s (%zu such input%s; `graft check` lists them)", job->operands[0],
                 cli_printable(job, graft_str(missing.first.message)), missing.count,
                 cli_plural(missing.count));
    return GRAFT_OK;
}

static graft_status convert(cli_job *job) {
    const char *output;
    CLI_TRY(cli_required(job, "output", &output));
    CLI_TRY(load_to_copy(job));
    return cli_save(job, job->graphs[0], output);
}

const cli_command cli_convert_command = {
    "convert",
    "write a model again, as binary or as text",
    "MODEL -o OUT",
    "  graft convert frozen.pb -o frozen.pbtxt\n  graft convert frozen.pbtxt -o frozen.pb\n",
    1,
    {cli_output_options},
    convert,
};
