/* The extract command. */
#include "../sub_model.h"

static graft_status extract(front_job *job) {
    const char *output;
    graft_extract_options options;
    front_shapeless shapeless = {0};
    FRONT_TRY(front_output_path(job, &output));
    FRONT_TRY(front_sub_model_options(job, &options));
    if (!options.output_count)
        return front_misuse(job, "extract needs --outputs");
    FRONT_TRY(front_load(job, 0, false));
    FRONT_TRY(front_unwrap(job, options, false, &(graft_frozen *){NULL}));
    graft_graph *graph = job->graphs[0];
    FRONT_TRY(front_in_model(job, graft_extract(graph, &options, &job->error)));
    front_end_phase(job, "extract");
    FRONT_TRY(front_find_shapeless(job, graph, &shapeless, &job->error));
    FRONT_TRY(front_save(job, graph, output));
    front_note_shapeless(job, &shapeless);
    size_t nodes = graft_graph_count(graph).nodes;
    if (output)
        front_print(job, "Wrote %s: %zu node%s\n", output, nodes, front_plural(nodes));
    return GRAFT_OK;
}

static const graft_option extract_options[] = {
    {"inputs", "LIST", "the tensors to start from; otherwise the model's own inputs"},
    {"outputs", "LIST", "the tensors to end at"},
    {0},
};

const front_command front_extract_command = {
    "extract",
    "cut out the sub-model between some tensors",
    "MODEL -o OUT [--inputs LIST] --outputs LIST [OPTIONS]",
    "  graft extract model.onnx -o backbone.onnx --outputs features\n"
    "  graft extract frozen.pb -o head.pb --inputs pool/Mean --outputs logits,boxes:1\n",
    1,
    {front_output_options, extract_options, front_freeze_options, front_type_options},
    extract,
};
