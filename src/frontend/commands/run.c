/* The run command. */
#include "../plan.h"

static void report_pass(void *user, const graft_pass_report *report) {
    front_job *job = user;

    front_print(job, "%s: ", report->name);
    if (report->changed)
        front_print(job, "%zu -> %zu nodes", report->nodes_before, report->nodes_after);
    else
        front_print(job, "no change");
    for (size_t i = 0; report->changed && i < report->counter_count; i++)
        front_print(job, ", %s: %zu", front_printable(job, report->counters[i].what),
                    report->counters[i].amount);
    front_print(job, "\n");
    if (job->host->end_pass)
        job->host->end_pass(job, report);
}

static void warn_of_pass(void *job, const char *pass, const char *message) {
    front_warn(job, "pass %s: %s", pass, front_printable(job, graft_str(message)));
}

static graft_status read_backend(void *user, const char *name, graft_backend *backend, graft_error *err) {
    front_job *job = user;
    graft_status status = front_read_backend(job, name, backend);
    if (status != GRAFT_OK && err != &job->error)
        *err = job->error;
    return status;
}

static graft_status run(front_job *job) {
    const char *output, *passes;
    graft_pipeline_options options = {sizeof options,        .verify = front_value(job, "verify"),
                                      .report = report_pass, .user = job,
                                      .warn = warn_of_pass,  .backend = read_backend};
    graft_pass *own = front_allocate(job, job->pass_count + 1, sizeof *own);
    FRONT_NEED(job, own);
    for (size_t i = 0; i < job->pass_count; i++)
        own[i] = job->passes[i];
    own[job->pass_count] = front_finish_calibration_pass(job);
    options.passes = own;
    options.pass_count = job->pass_count + 1;
    if (front_value(job, "dump"))
        options.dump = job->host->dump;
    FRONT_TRY(front_output_path(job, &output));
    FRONT_TRY(front_required_value(job, "passes", &passes));
    graft_status status = graft_pipeline_check(passes, &options, &job->error);
    job->misused = status == GRAFT_ERR_ARGUMENT;
    FRONT_TRY(status);
    FRONT_TRY(front_load(job, 0, false));
    FRONT_TRY(front_in_model(job, graft_pipeline_run(job->graphs[0], passes, &options, &job->error)));
    return front_save(job, job->graphs[0], output);
}

static void list_passes(front_buffer *text) {
    front_put(text, "\nPasses:\n");
    const graft_pass *pass, own = front_finish_calibration_pass(NULL);
    for (size_t i = 0; (pass = graft_builtin_pass(i)); i++) {
        pass = strcmp(pass->name, own.name) == 0 ? &own : pass;
        front_put_format(text, "  %-20s %s\n", pass->name, pass->summary);
        if (pass->options)
            front_put_format(text, "  %-20s options: %s\n", "", pass->options);
    }
    front_put_format(text, "  %-20s %s\n", "repeat(PASS, ...)", "run the passes until nothing changes");
}

static const graft_option run_options[] = {
    {"passes", "LIST", "the pipeline, such as 'sort,partition(except=[Softmax,MaxPool])'"},
    {"verify", NULL, "verify the graph after each pass"},
    {"dump", NULL, "print the graph on standard error after each pass that changes it"},
    {0},
};

const front_command front_run_command = {
    "run",
    "run a pipeline of passes",
    "MODEL -o OUT --passes PIPELINE [OPTIONS]",
    "  graft run model.pb -o out.pb --passes sort,dedupe-control\n"
    "  graft run model.pb -o out.pb --passes 'partition(ops=[Conv2D,BiasAdd,Relu],min-size=2),sort'\n",
    1,
    {front_output_options, run_options, front_interface_options},
    run,
    list_passes,
};
