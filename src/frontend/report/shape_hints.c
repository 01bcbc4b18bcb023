/* What would settle the shapes that kept nodes out of a plan. */
#include "shapes.h"

typedef struct search {
    front_job *job;
    graft_shapes *shapes;
    json_t *seen; /* Nodes, by their ids, and the options that have been listed. */
    json_t *pending, *options;
} search;

static bool is_new(search *s, const char *key) {
    return !json_object_get(s->seen, key) && front_set(s->job, s->seen, key, json_true());
}

static void visit(search *s, graft_node_id node) {
    if (is_new(s, front_format(s->job, "%u", node.raw)))
        front_append(s->job, s->pending, json_integer(node.raw));
}

static void suggest(search *s, const char *option, graft_string name, const char *value) {
    const char *text = front_format(s->job, "--%s %s=%s", option, front_printable(s->job, name), value);
    if (is_new(s, text))
        front_append(s->job, s->options, json_string(text));
}

static void suggest_shape(search *s, graft_port input) {
    suggest(s, "shape", graft_port_label(s->job->graphs[0], input, &s->job->storage), "SHAPE");
}

static graft_status suggest_sizes(search *s, graft_port port) {
    const graft_input_size *sizes;
    size_t count;
    FRONT_TRY(graft_shapes_input_sizes(s->shapes, port, &s->job->storage, &sizes, &count, &s->job->error));
    for (size_t i = 0; i < count; i++)
        if (sizes[i].name.size)
            suggest(s, "dim", sizes[i].name, "N");
        else
            suggest_shape(s, sizes[i].input);
    return GRAFT_OK;
}

static bool is_input(const graft_graph *graph, graft_node_id node) {
    return node.raw == graft_region_arguments(graph, graft_main_region()).raw ||
           graft_node_traits(graph, node) & GRAFT_TRAIT_INPUT;
}

static bool has_open_elements(const graft_inferred *inferred) {
    for (int64_t i = 0; inferred->elements && i < graft_shape_elements(inferred->shape); i++)
        if (inferred->elements[i].kind != GRAFT_SIZE_STATIC)
            return true;
    return false;
}

/* Goes upstream through lost shapes and through sums on sizes, to the tensors that they come from. */
static graft_status follow_inputs(search *s, graft_node_id node) {
    const graft_graph *graph = s->job->graphs[0];
    for (size_t slot = 0; slot < graft_node_input_count(graph, node); slot++) {
        graft_port port = graft_node_input(graph, node, slot);
        graft_inferred inferred;
        if (!port.node.raw)
            continue;
        FRONT_TRY(front_infer(s->job, port, &inferred));
        if (inferred.shape.rank < 0 && is_input(graph, port.node))
            suggest_shape(s, port);
        else if (inferred.shape.rank < 0 || has_open_elements(&inferred))
            visit(s, port.node);
        FRONT_TRY(suggest_sizes(s, port));
    }
    return GRAFT_OK;
}

static graft_status follow_all(search *s, const graft_plan *plan, size_t *node_count) {
    const graft_left_out *outside;
    for (size_t i = 0; (outside = graft_plan_left_out(plan, i)); i++)
        if (outside->reason == GRAFT_REASON_UNKNOWN_SHAPE)
            visit(s, outside->node);
    if ((*node_count = json_array_size(s->pending)))
        FRONT_TRY(front_shapes(s->job, &s->shapes));
    for (size_t i = 0; i < json_array_size(s->pending); i++) {
        graft_node_id node = {(uint32_t)json_integer_value(json_array_get(s->pending, i))};
        /* No size helps with an op that graft does not know. */
        if (!(graft_node_traits(s->job->graphs[0], node) & GRAFT_TRAIT_UNKNOWN) || i < *node_count)
            FRONT_TRY(follow_inputs(s, node));
    }
    return GRAFT_OK;
}

graft_status front_find_shape_hints(front_job *job, const graft_plan *plan, front_shape_hints *hints) {
    search s = {job, NULL, json_object(), json_array(), json_array()};
    graft_status status = s.seen && s.pending && s.options ? follow_all(&s, plan, &hints->node_count)
                                                           : front_out_of_memory(job);
    hints->options = front_allocate(job, json_array_size(s.options), sizeof *hints->options);
    hints->option_count = hints->options ? json_array_size(s.options) : 0;
    for (size_t i = 0; i < hints->option_count; i++)
        hints->options[i] = front_format(job, "%s", json_string_value(json_array_get(s.options, i)));
    json_decref(s.seen);
    json_decref(s.pending);
    json_decref(s.options);
    return status;
}
