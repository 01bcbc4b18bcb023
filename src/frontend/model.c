/* Loading and saving the models that a job names. */
#include "job.h"

const graft_option front_load_options[] = {
    {"from", "FORMAT", "the model's format, if it is not to be found from the file"},
    {"tags", "LIST", "which meta graph of a SavedModel; otherwise the one for serving, or the first"},
    {"op-list", "FILE", "more TensorFlow ops, as a binary or text OpList"},
    {"shape", "NAME=SIZE...", "set an input's shape, as in image=1x3x224x224; may be repeated"},
    {"dim", "LIST", "fix, equate or bound named sizes: batch=1,total=past+sequence,sequence=1..2048"},
    {0},
};

const graft_option front_interface_options[] = {
    {"inputs", "LIST", "tensors that must stay feedable"},
    {"outputs", "LIST", "tensors that are fetched together; otherwise the model's own, or every sink"},
    {0},
};

graft_status front_in_model(front_job *job, graft_status status) {
    if (status != GRAFT_OK)
        graft_error_prepend(&job->error, "%s", job->operands[0]);
    return status;
}

static graft_status declare_interface(front_job *job, graft_graph *graph) {
    graft_signature signature = GRAFT_SIGNATURE_INIT;
    signature.inputs = front_split_list(job, front_value(job, "inputs"), &signature.input_count);
    signature.outputs = front_split_list(job, front_value(job, "outputs"), &signature.output_count);
    if (signature.output_count)
        FRONT_TRY(graft_graph_undeclare(graph, &job->error));
    return signature.input_count + signature.output_count
               ? graft_graph_declare(graph, &signature, &job->error)
               : GRAFT_OK;
}

static graft_status set_sizes(front_job *job, graft_graph *graph) {
    graft_string *shapes = front_allocate(job, job->setting_count, sizeof *shapes);
    FRONT_NEED(job, shapes);
    graft_input_sizes sizes = {sizeof sizes, shapes, .dims = graft_str(front_value(job, "dim"))};
    for (size_t i = 0; i < job->setting_count; i++)
        if (!strcmp(job->settings[i].name, "shape"))
            shapes[sizes.shape_count++] = graft_str(job->settings[i].value);
    graft_status status = graft_graph_set_sizes(graph, &sizes, &job->error);
    job->misused = status == GRAFT_ERR_ARGUMENT;
    return status;
}

static void warn_of_other_meta_graphs(front_job *job, size_t operand) {
    graft_model_outline outline = graft_model_outline_of(job->graphs[operand]);
    if (outline.meta_graph_count > 1 && !front_value(job, "tags"))
        front_warn(
            job,
            "%s has %zu meta graphs; this works on the one tagged \"%s\" and leaves the rest as they are. "
            "--tags picks another",
            job->operands[operand], outline.meta_graph_count,
            front_printable(job, outline.tags[outline.loaded]));
}

static graft_status map_model(front_job *job, size_t operand, bool allow_incomplete) {
    graft_load_options options = {sizeof options, job->host->allocator, front_value(job, "from"),
                                  allow_incomplete};
    options.cancel = job->host->cancel;
    options.tags = front_value(job, "tags");
    const char *op_list = front_value(job, "op-list");
    if (op_list)
        FRONT_TRY(front_read_file(job, op_list, &options.op_list));
    if (op_list && !options.op_list.size)
        return graft_fail(&job->error, GRAFT_ERR_INVALID, "%s: the file is empty", op_list);
    graft_status status =
        graft_map_file(job->operands[operand], &options, &job->graphs[operand], &job->error);
    job->misused = status == GRAFT_ERR_ARGUMENT;
    FRONT_TRY(status);
    front_end_phase(job, "load");
    warn_of_other_meta_graphs(job, operand);
    return GRAFT_OK;
}

graft_status front_load(front_job *job, size_t operand, bool allow_incomplete) {
    if (!job->borrows)
        FRONT_TRY(map_model(job, operand, allow_incomplete));
    FRONT_TRY(front_in_model(job, declare_interface(job, job->graphs[operand])));
    graft_status status = set_sizes(job, job->graphs[operand]);
    if (status != GRAFT_OK)
        graft_error_prepend(&job->error, "%s", job->operands[operand]);
    return status;
}

graft_status front_output_path(front_job *job, const char **path) {
    *path = front_value(job, "output");
    return job->borrows ? GRAFT_OK : front_required_value(job, "output", path);
}

graft_status front_save(front_job *job, const graft_graph *graph, const char *path) {
    if (!path)
        return GRAFT_OK;
    front_end_phase(job, NULL);
    FRONT_TRY(front_begin_writing(job));
    front_show_activity(job, "saving");
    FRONT_TRY(job->host->save ? job->host->save(job, graph, path)
                              : graft_save_file(graph, path, &job->error));
    front_end_phase(job, "save");
    return GRAFT_OK;
}
