/* The freeze command. */
#include "../freezing.h"

static void print_tensors(front_job *job, const char *role, const graft_model_name *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        front_print(job, "  %-6s  %s is the tensor %s\n", role, front_printable(job, names[i].key),
                    front_printable(job, names[i].name));
}

static void print_report(front_job *job, const graft_frozen *frozen, const char *output, size_t nodes) {
    const graft_model_entry *signature = &frozen->signature;
    front_print(job, "Froze %s\n", front_frozen_as_text(job, frozen));
    if (front_value(job, "checkpoint"))
        front_print(job, "  from %s\n", front_printable(job, graft_str(frozen->checkpoint)));
    print_tensors(job, "input", signature->inputs, signature->input_count);
    print_tensors(job, "output", signature->outputs, signature->output_count);
    if (output)
        front_print(job, "Wrote %s: %zu node%s\n", output, nodes, front_plural(nodes));
}

static graft_status freeze(front_job *job) {
    const char *output;
    graft_frozen frozen;
    FRONT_TRY(front_output_path(job, &output));
    FRONT_TRY(front_load(job, 0, false));
    FRONT_TRY(front_freeze(job, !output, &frozen));
    FRONT_TRY(front_save(job, job->graphs[0], output));
    if (front_wants_text(job))
        print_report(job, &frozen, output, graft_graph_count(job->graphs[0]).nodes);
    return front_wants_json(job) ? front_report_json(job, front_frozen_as_json(job, &frozen)) : GRAFT_OK;
}

static const graft_option end_options[] = {
    {"inputs", "LIST", "the tensors to start from; otherwise the signature's"},
    {"outputs", "LIST", "the tensors to end at; otherwise the signature's"},
    {0},
};

const front_command front_freeze_command = {
    "freeze",
    "make a TensorFlow model one GraphDef, with its variables as constants",
    "MODEL -o OUT.pb [--signature KEY] [--checkpoint PREFIX] [OPTIONS]",
    "  graft freeze saved_model -o frozen.pb\n"
    "  graft freeze saved_model -o encoder.pb --signature encode\n"
    "  graft freeze model.ckpt.meta -o frozen.pb --outputs logits\n",
    1,
    {front_output_options, front_freeze_options, end_options, front_json_options},
    freeze,
};
