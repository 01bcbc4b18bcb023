#include "freezing.h"

const graft_option front_freeze_options[] = {
    {"signature", "KEY", "the signature to freeze; otherwise serving_default, or the only one"},
    {"checkpoint", "PREFIX", "where the variables are, as a prefix or a folder; otherwise with the model"},
    {0},
};

graft_status front_freeze(front_job *job, bool any_size, graft_frozen *frozen) {
    graft_freeze_options options = {sizeof options, front_value(job, "signature"),
                                    front_value(job, "checkpoint"), .any_size = any_size};
    options.inputs = front_split_list(job, front_value(job, "inputs"), &options.input_count);
    options.outputs = front_split_list(job, front_value(job, "outputs"), &options.output_count);
    FRONT_TRY(front_check_memory(job));
    front_show_activity(job, "freezing");
    graft_status status = graft_freeze(job->graphs[0], &options, frozen, &job->error);
    job->misused = status == GRAFT_ERR_ARGUMENT;
    front_end_phase(job, "freeze");
    return front_in_model(job, status);
}

const char *front_frozen_as_text(front_job *job, const graft_frozen *frozen) {
    const char *text =
        front_format(job, "%zu variable%s", frozen->variable_count, front_plural(frozen->variable_count));
    if (frozen->variable_count)
        text = front_format(job, "%s (%s)", text, front_bytes_text(job, frozen->bytes));
    if (frozen->signature.role)
        text = front_format(job, "%s of the signature \"%s\"", text,
                            front_printable(job, frozen->signature.name));
    return text;
}

/* The parts of a sparse or a ragged tensor share a key, so this is a list and not an object. */
static json_t *json_tensors(front_job *job, const graft_model_name *names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        front_append(job, list,
                     json_pack("{so so}", "key", front_json_string(job, names[i].key), "tensor",
                               front_json_string(job, names[i].name)));
    return list;
}

json_t *front_frozen_as_json(front_job *job, const graft_frozen *frozen) {
    const graft_model_entry *signature = &frozen->signature;
    return json_pack("{so so so so sI sI}", "signature",
                     signature->role ? front_json_string(job, signature->name) : json_null(), "inputs",
                     json_tensors(job, signature->inputs, signature->input_count), "outputs",
                     json_tensors(job, signature->outputs, signature->output_count), "checkpoint",
                     frozen->checkpoint ? front_json_string(job, graft_str(frozen->checkpoint)) : json_null(),
                     "variables", (json_int_t)frozen->variable_count, "bytes", (json_int_t)frozen->bytes);
}

bool front_has_state(const graft_graph *graph) {
    EACH_NODE (node, graph, graft_main_region()) {
        graft_type type = graft_port_type(graph, graft_output_of(node, 0));
        if (graft_node_traits(graph, node) & GRAFT_TRAIT_STATEFUL && !graft_node_input_count(graph, node) &&
            (type & GRAFT_TYPE_REF || type == GRAFT_TYPE_RESOURCE))
            return true;
    }
    return false;
}
