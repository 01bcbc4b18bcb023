/* The extract command. */
#include "../sub_model.h"

static graft_status extract(cli_job *job) {
    const char *output;
    graft_extract_options options;
    cli_shapeless shapeless = {0};
    CLI_TRY(cli_required(job, "output", &output));
    CLI_TRY(cli_sub_model_options(job, &options));
    if (!options.output_count)
        return cli_misuse(job, "extract needs --outputs");
    CLI_TRY(cli_load(job, 0, false));
    CLI_TRY(cli_unwrap(job, options));
    graft_graph *graph = job->graphs[0];
    CLI_TRY(cli_in_model(job, graft_extract(graph, &options, &job->error)));
    cli_end_phase(job, "extract");
    CLI_TRY(cli_find_shapeless(job, graph, &shapeless, &job->error));
    CLI_TRY(cli_save(job, graph, output));
    cli_note_shapeless(job, &shapeless);
    size_t nodes = graft_graph_count(graph).nodes;
    printf("Wrote %s: %zu node%s\n", output, nodes, cli_plural(nodes));
    return GRAFT_OK;
}

static const cli_option extract_options[] = {
    {"inputs", "LIST", "the tensors to start from; otherwise the model's own inputs"},
    {"outputs", "LIST", "the tensors to end at"},
    {0},
};

const cli_command cli_extract_command = {
    "extract",
    "cut out the sub-model between some tensors",
    "MODEL -o OUT [--inputs LIST] --outputs LIST [OPTIONS]",
    "  graft extract model.onnx -o backbone.onnx --outputs features\n"
    "  graft extract frozen.pb -o head.pb --inputs pool/Mean --outputs logits,boxes:1\n",
    1,
    {cli_output_options, extract_options, cli_type_options},
    extract,
};
