/* The run command. */
#include "../plan.h"

static void report_pass(void *user, const graft_pass_report *report) {
    cli_job *job = user;
    cli_print_time(job, report->name, report->seconds);
    printf("%s: ", report->name);
    if (report->changed)
        printf("%zu -> %zu nodes", report->nodes_before, report->nodes_after);
    else
        printf("no change");
    for (size_t i = 0; report->changed && i < report->counter_count; i++)
        printf(", %s: %zu", cli_printable(job, report->counters[i].what), report->counters[i].amount);
    putchar('\n');
}

static void warn_of_pass(void *job, const char *pass, const char *message) {
    cli_warn("pass %s: %s", pass, cli_printable(job, graft_str(message)));
}

static graft_status read_backend(void *user, const char *name, graft_backend *backend, graft_error *err) {
    cli_job *job = user;
    graft_status status = cli_read_backend(job, name, backend);
    if (status != GRAFT_OK && err != &job->error)
        *err = job->error;
    return status;
}

static graft_status run(cli_job *job) {
    const char *output, *passes;
    graft_pipeline_options options = {sizeof options,        .verify = cli_value(job, "verify"),
                                      .report = report_pass, .user = job,
                                      .warn = warn_of_pass,  .backend = read_backend};
    graft_pass own = cli_finish_calibration_pass(job);
    options.passes = &own;
    options.pass_count = 1;
    if (cli_value(job, "dump"))
        options.dump = cli_stream_sink(stderr);
    CLI_TRY(cli_required(job, "output", &output));
    CLI_TRY(cli_required(job, "passes", &passes));
    graft_status status = graft_pipeline_check(passes, &options, &job->error);
    job->misused = status == GRAFT_ERR_ARGUMENT;
    CLI_TRY(status);
    CLI_TRY(cli_load(job, 0, false));
    CLI_TRY(cli_in_model(job, graft_pipeline_run(job->graphs[0], passes, &options, &job->error)));
    return cli_save(job, job->graphs[0], output);
}

static void list_passes(void) {
    puts("\nPasses:");
    const graft_pass *pass, own = cli_finish_calibration_pass(NULL);
    for (size_t i = 0; (pass = graft_builtin_pass(i)); i++) {
        pass = strcmp(pass->name, own.name) == 0 ? &own : pass;
        printf("  %-20s %s\n", pass->name, pass->summary);
        if (pass->options)
            printf("  %-20s options: %s\n", "", pass->options);
    }
    printf("  %-20s %s\n", "repeat(PASS, ...)", "run the passes until nothing changes");
}

static const cli_option run_options[] = {
    {"passes", "LIST", "the pipeline, such as 'sort,partition(except=[Softmax,MaxPool])'"},
    {"verify", NULL, "verify the graph after each pass"},
    {"dump", NULL, "print the graph on standard error after each pass that changes it"},
    {0},
};

const cli_command cli_run_command = {
    "run",
    "run a pipeline of passes",
    "MODEL -o OUT --passes PIPELINE [OPTIONS]",
    "  graft run model.pb -o out.pb --passes sort,dedupe-control\n"
    "  graft run model.pb -o out.pb --passes 'partition(ops=[Conv2D,BiasAdd,Relu],min-size=2),sort'\n",
    1,
    {cli_output_options, run_options, cli_interface_options},
    run,
    list_passes,
};
