/* The partition command. */
#include "../plan.h"

static const cli_option report_options[] = {
    {"why", "A,B", "say what keeps two nodes, or the sources of two tensors, out of one segment"},
    {"suggest", "N", "try N ops for what to implement next, however long that takes (as many as are quick)"},
    {0},
};

/* Destroys the plan as soon as it can, so that saving reuses its memory. */
static graft_status apply_and_save(cli_job *job, graft_plan **plan, const char *output) {
    cli_trim_heap();
    CLI_TRY(cli_in_model(job, graft_plan_apply_without_undo(*plan, job->graphs[0], &job->error)));
    graft_plan_destroy(*plan);
    *plan = NULL;
    cli_end_phase(job, "apply");
    return cli_save(job, job->graphs[0], output);
}

static graft_status partition(cli_job *job) {
    const char *output = cli_value(job, "output"), *why = cli_value(job, "why");
    graft_partition_options options;
    graft_plan *plan;
    cli_report report = {0};
    size_t asked, suggestions = 0;
    cli_split(job, why, &asked);
    if (why && asked != 2)
        return cli_misuse(job, "--why: expected two nodes, as A,B");
    CLI_TRY(cli_count(job, "suggest", &suggestions));
    CLI_TRY(cli_prepare_plan(job, &options));
    options.suggestions = suggestions;
    options.explain =
        !output || why || suggestions || cli_value(job, "json") || !cli_is_large(job->graphs[0]);
    CLI_TRY(cli_make_plan(job, &options, &plan));
    graft_status status = cli_in_model(job, cli_report_plan(job, plan, &options, &report));
    cli_end_phase(job, "report");
    status = cli_finish_report(job, report,
                               output && status == GRAFT_OK ? apply_and_save(job, &plan, output) : status);
    graft_plan_destroy(plan);
    if (status == GRAFT_OK && !cli_value(job, "json"))
        printf(output ? "\nWrote %s\n" : "\nNothing was written; -o OUT saves the result.%s\n",
               output ? output : "");
    return status;
}

const cli_command cli_partition_command = {
    "partition",
    "cut a model into the fewest segments that a back end can take",
    "MODEL [-o OUT] [--ops LIST | --except LIST | --backend FILE...] [OPTIONS]",
    "  graft partition frozen.pb -o out.pb --except Softmax,MaxPool\n"
    "  graft partition model.onnx --backend npu.json dsp.json --pin 'head/*' --why conv1,conv9\n"
    "  graft partition frozen.pb --ops Conv2D,BiasAdd,Relu --min-size 3 --json\n"
    "  graft partition frozen.pb -o out.pb --except Softmax --inputs image --outputs logits,boxes:1\n",
    1,
    {cli_output_options, cli_interface_options, report_options, cli_json_options},
    partition,
    .plans = true,
};
