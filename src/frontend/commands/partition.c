/* The partition command. */
#include "../plan.h"

static const graft_option report_options[] = {
    {"why", "A,B", "say what keeps two nodes, or the sources of two tensors, out of one segment"},
    {"suggest", "N", "try N ops for what to implement next, however long that takes (as many as are quick)"},
    {0},
};

/* Destroys the plan as soon as it can, so that saving reuses its memory. */
static graft_status apply_and_save(front_job *job, graft_plan **plan, const char *output) {
    front_show_activity(job, "applying the plan");
    if (job->host->trim_heap)
        job->host->trim_heap(job);
    FRONT_TRY(front_in_model(job, (job->borrows ? graft_plan_apply : graft_plan_apply_without_undo)(
                                      *plan, job->graphs[0], &job->error)));
    graft_plan_destroy(*plan);
    *plan = NULL;
    front_end_phase(job, "apply");
    return front_save(job, job->graphs[0], output);
}

static graft_status partition(front_job *job) {
    const char *output = front_value(job, "output"), *why = front_value(job, "why");
    graft_partition_options options;
    graft_plan *plan;

    size_t asked, suggestions = 0;
    front_split_list(job, why, &asked);
    if (why && asked != 2)
        return front_misuse(job, "--why: expected two nodes, as A,B");
    FRONT_TRY(front_read_count(job, "suggest", &suggestions));
    FRONT_TRY(front_prepare_plan(job, &options));
    options.suggestions = suggestions;
    options.explain = !front_applies_plan(job) || why || suggestions || front_value(job, "json") ||
                      !front_is_large(job->graphs[0]);
    FRONT_TRY(front_make_plan(job, &options, &plan));
    front_show_activity(job, "explaining the plan");
    graft_status status = front_in_model(job, front_report_plan(job, plan, &options));
    front_end_phase(job, "report");
    if (status == GRAFT_OK && front_applies_plan(job))
        status = apply_and_save(job, &plan, output);
    graft_plan_destroy(plan);
    if (status != GRAFT_OK)
        job->text.size = job->json.size = 0;
    else if (output && front_wants_text(job))
        front_print(job, "\nWrote %s\n", output);
    else if (!job->borrows && front_wants_text(job))
        front_print(job, "\nNothing was written; -o OUT saves the result.\n");
    return status;
}

const front_command front_partition_command = {
    "partition",
    "cut a model into the fewest segments that a back end can take",
    "MODEL [-o OUT] [--ops LIST | --except LIST | --backend FILE...] [OPTIONS]",
    "  graft partition model.onnx --simplify --backend qnn --dim batch=1\n"
    "  graft partition frozen.pb -o out.pb --except Softmax,MaxPool\n"
    "  graft partition model.onnx --backend npu.json dsp.json --pin 'head/*' --why conv1,conv9\n"
    "  graft partition frozen.pb --ops Conv2D,BiasAdd,Relu --min-size 3 --json\n"
    "  graft partition frozen.pb -o out.pb --except Softmax --inputs image --outputs logits,boxes:1\n",
    1,
    {front_output_options, front_interface_options, report_options, front_json_options},
    partition,
    .plans = true,
};
