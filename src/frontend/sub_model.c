#include "sub_model.h"

const graft_option front_type_options[] = {
    {"types", "LIST", "TENSOR=TYPE, for a tensor at a cut whose type the model does not tell"},
    {0},
};

static graft_status read_hint(front_job *job, graft_string item, graft_type_hint *hint) {
    const char *sign = strrchr(item.data, '=');
    if (!sign)
        return front_misuse(job, "--types: expected TENSOR=TYPE, found \"%s\"", front_printable(job, item));
    *hint =
        (graft_type_hint){{item.data, (size_t)(sign - item.data)}, graft_type_from_name(graft_str(sign + 1))};
    if (hint->type)
        return GRAFT_OK;
    graft_nearest nearest = front_nearest_type(sign + 1);
    return front_misuse(job, "--types: there is no type \"%s\"; did you mean \"%.*s\"?",
                        front_printable(job, nearest.wanted), GRAFT_FMT(nearest.best));
}

void front_name_untyped(void *job, graft_string tensor) {
    graft_error line; /* It makes the name safe to print. */

    graft_fail(&line, GRAFT_ERR_UNSUPPORTED, "no type is known for \"%.*s\"", GRAFT_FMT(tensor));
    front_tell(job, FRONT_DETAIL, line.message);
}

graft_status front_sub_model_options(front_job *job, graft_extract_options *options) {
    *options = (graft_extract_options)GRAFT_EXTRACT_OPTIONS_INIT;
    options->more_untyped = front_name_untyped;
    options->user = job;
    options->inputs = front_split_list(job, front_value(job, "inputs"), &options->input_count);
    options->outputs = front_split_list(job, front_value(job, "outputs"), &options->output_count);
    const graft_string *items = front_split_list(job, front_value(job, "types"), &options->type_count);
    graft_type_hint *hints = front_allocate(job, options->type_count, sizeof *hints);
    FRONT_NEED(job, hints);
    options->types = hints;
    for (size_t i = 0; i < options->type_count; i++)
        FRONT_TRY(read_hint(job, items[i], &hints[i]));
    return GRAFT_OK;
}

static const graft_string *signature_outputs(front_job *job, graft_model_outline outline, size_t *count) {
    size_t most = 0;
    for (size_t i = 0; i < outline.entry_count; i++)
        most += outline.entries[i].output_count;
    graft_string *names = front_allocate(job, most, sizeof *names);
    for (size_t i = 0; names && i < outline.entry_count; i++)
        for (size_t j = 0;
             !strcmp(outline.entries[i].role, "signature") && j < outline.entries[i].output_count; j++)
            names[(*count)++] = outline.entries[i].outputs[j].name;
    return names;
}

/* If the outputs cannot be extracted, freezing will say why. */
static graft_status needs_state(front_job *job, const graft_extract_options *options, bool *needs) {
    graft_graph *graph = job->graphs[0];
    graft_extract_options quiet = *options;
    quiet.more_untyped = NULL;
    if (!(*needs = front_has_state(graph)) || !options->output_count)
        return GRAFT_OK;
    graft_transaction trial = graft_graph_begin(graph);
    graft_status status = graft_model_unwrap(graph);
    status = status == GRAFT_OK ? graft_extract(graph, &quiet, NULL) : status;
    *needs = status != GRAFT_OK || front_has_state(graph);
    graft_graph_end(graph, trial, GRAFT_ERR_CANCELLED);
    FRONT_NEED(job, status != GRAFT_ERR_NO_MEMORY);
    return GRAFT_OK;
}

graft_status front_unwrap(front_job *job, graft_extract_options options, bool any_size,
                          graft_frozen **frozen) {
    graft_graph *graph = job->graphs[0];
    graft_model_outline outline = graft_model_outline_of(graph);
    bool freezes = front_value(job, "signature") || front_value(job, "checkpoint");
    if (!outline.meta_graph_count && !freezes)
        return GRAFT_OK;
    if (!options.output_count)
        options.outputs = signature_outputs(job, outline, &options.output_count);
    if (!freezes)
        FRONT_TRY(needs_state(job, &options, &freezes));
    if (freezes) {
        FRONT_NEED(job, *frozen = front_allocate(job, 1, sizeof **frozen));
        FRONT_TRY(front_freeze(job, any_size, *frozen));
        front_tell(job, FRONT_NOTE, front_format(job, "froze %s", front_frozen_as_text(job, *frozen)));
        return GRAFT_OK;
    }
    FRONT_NEED(job, graft_model_unwrap(graph) == GRAFT_OK);
    graft_signature signature = {sizeof signature, options.inputs, options.input_count, options.outputs,
                                 options.output_count};
    return front_in_model(job, graft_graph_declare(graph, &signature, &job->error));
}

static graft_status check_shape(front_job *job, const graft_graph *graph, graft_port port,
                                front_shapeless *found, graft_error *err) {
    const size_t room = sizeof found->names / sizeof found->names[0];
    graft_shape shape;
    FRONT_TRY(graft_port_shape(graph, port, &job->storage, &shape, err));
    bool is_new = shape.rank < 0 && graft_port_type(graph, port) < GRAFT_TYPE_SEQUENCE;
    for (size_t i = 0; i < found->count && i < room; i++)
        is_new &= !graft_string_equal(found->names[i], graft_port_name(graph, port));
    if (is_new && found->count++ < room)
        found->names[found->count - 1] = graft_port_name(graph, port);
    return GRAFT_OK;
}

graft_status front_find_shapeless(front_job *job, const graft_graph *graph, front_shapeless *found,
                                  graft_error *err) {
    graft_node_id arguments = graft_region_arguments(graph, graft_main_region()),
                  results = graft_region_results(graph, graft_main_region());
    for (uint32_t index = 0; index < graft_node_output_count(graph, arguments); index++)
        FRONT_TRY(check_shape(job, graph, graft_output_of(arguments, index), found, err));
    for (size_t slot = 0; slot < graft_node_input_count(graph, results); slot++)
        FRONT_TRY(check_shape(job, graph, graft_node_input(graph, results, slot), found, err));
    return GRAFT_OK;
}

void front_note_shapeless(front_job *job, const front_shapeless *found) {
    const size_t room = sizeof found->names / sizeof found->names[0];
    if (!found->count)
        return;
    const char *names = "";
    for (size_t i = 0; i < found->count && i < room; i++)
        names = front_format(job, "%s%s \"%s\"", names, i ? "," : "", front_printable(job, found->names[i]));
    front_tell(job, FRONT_NOTE,
               front_format(job,
                            "no rank is known for%s%s. The result runs, but onnx.checker wants one; "
                            "`graft info --shapes` says where it is lost.",
                            names, found->count > room ? " and more" : ""));
}
