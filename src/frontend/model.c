/* Loading and saving the models that the command line names. */
#include "cli.h"

const cli_option cli_load_options[] = {
    {"from", "FORMAT", "the model's format, if it is not to be found from the file"},
    {"tags", "LIST", "which meta graph of a SavedModel; otherwise the one for serving, or the first"},
    {"op-list", "FILE", "more TensorFlow ops, as a binary or text OpList"},
    {"shape", "NAME=SIZE...", "set an input's shape, as in image=1x3x224x224; may be repeated"},
    {"dim", "LIST", "fix, equate or bound named sizes: batch=1,total=past+sequence,sequence=1..2048"},
    {0},
};

const cli_option cli_interface_options[] = {
    {"inputs", "LIST", "tensors that must stay feedable"},
    {"outputs", "LIST", "tensors that are fetched together; otherwise the model's own, or every sink"},
    {0},
};

graft_status cli_in_model(cli_job *job, graft_status status) {
    if (status != GRAFT_OK)
        graft_error_prepend(&job->error, "%s", job->operands[0]);
    return status;
}

graft_status cli_read_file(cli_job *job, const char *path, graft_string *bytes) {
    enum { LARGEST_FILE = 256 << 20 };
    return graft_read_file(path, LARGEST_FILE, &job->storage, bytes, &job->error);
}

static graft_status declare_interface(cli_job *job, graft_graph *graph) {
    graft_signature signature = GRAFT_SIGNATURE_INIT;
    signature.inputs = cli_split(job, cli_value(job, "inputs"), &signature.input_count);
    signature.outputs = cli_split(job, cli_value(job, "outputs"), &signature.output_count);
    if (signature.output_count)
        CLI_TRY(graft_graph_undeclare(graph, &job->error));
    return signature.input_count + signature.output_count
               ? graft_graph_declare(graph, &signature, &job->error)
               : GRAFT_OK;
}

static graft_status set_sizes(cli_job *job, graft_graph *graph) {
    graft_string *shapes = cli_allocate(job, job->setting_count, sizeof *shapes);
    graft_input_sizes sizes = {sizeof sizes, shapes, .dims = graft_str(cli_value(job, "dim"))};
    for (size_t i = 0; i < job->setting_count; i++)
        if (!strcmp(job->settings[i].name, "shape"))
            shapes[sizes.shape_count++] = graft_str(job->settings[i].value);
    graft_status status = graft_graph_set_sizes(graph, &sizes, &job->error);
    job->misused = status == GRAFT_ERR_ARGUMENT;
    return status;
}

static void warn_of_other_meta_graphs(cli_job *job, size_t operand) {
    graft_model_outline outline = graft_model_outline_of(job->graphs[operand]);
    if (outline.meta_graph_count > 1 && !cli_value(job, "tags"))
        cli_warn(
            "%s has %zu meta graphs; this works on the one tagged \"%s\" and leaves the rest as they are. "
            "--tags picks another",
            job->operands[operand], outline.meta_graph_count,
            cli_printable(job, outline.tags[outline.loaded]));
}

static bool is_stopping(void *user) {
    (void)user;
    return cli_is_stopping();
}

graft_status cli_load(cli_job *job, size_t operand, bool allow_incomplete) {
    graft_load_options options = {sizeof options, job->allocator, cli_value(job, "from"), allow_incomplete};
    options.cancel.is_requested = is_stopping;
    options.tags = cli_value(job, "tags");
    const char *op_list = cli_value(job, "op-list");
    if (op_list)
        CLI_TRY(cli_read_file(job, op_list, &options.op_list));
    if (op_list && !options.op_list.size)
        return graft_fail(&job->error, GRAFT_ERR_INVALID, "%s: the file is empty", op_list);
    graft_status status =
        graft_map_file(job->operands[operand], &options, &job->graphs[operand], &job->error);
    job->misused = status == GRAFT_ERR_ARGUMENT;
    CLI_TRY(status);
    cli_end_phase(job, "load");
    warn_of_other_meta_graphs(job, operand);
    CLI_TRY(cli_in_model(job, declare_interface(job, job->graphs[operand])));
    status = set_sizes(job, job->graphs[operand]);
    if (status != GRAFT_OK)
        graft_error_prepend(&job->error, "%s", job->operands[operand]);
    return status;
}

graft_status cli_save(cli_job *job, const graft_graph *graph, const char *path) {
    cli_end_phase(job, NULL);
    cli_begin_writing();
    cli_show_activity("saving");
    CLI_TRY(job->model_stream ? cli_save_to_stream(job, graph, path)
                              : graft_save_file(graph, path, &job->error));
    cli_end_phase(job, "save");
    return GRAFT_OK;
}
