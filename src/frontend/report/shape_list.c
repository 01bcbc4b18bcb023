/* info --shapes: every tensor, the sizes that the inputs leave open, and where shapes are lost. */
#include "shapes.h"

enum { MOST_ELEMENTS_SHOWN = 8, WIDEST_NAME = 48 };

typedef struct listing {
    front_job *job;
    json_t *tensors; /* NULL for text. */
    graft_region_id last_region;
    int name_width;
    size_t counts[GRAFT_SIZE_DYNAMIC + 1]; /* Of the tensors, by their least known size. */
    const graft_input_size *open;
    const graft_shape_loss *losses;
    size_t open_count, loss_count;
    graft_error conflict; /* Its status is GRAFT_OK if there is none. */
} listing;

typedef graft_status visitor(listing *l, graft_region_id region, graft_port port);

static graft_status visit_outputs(listing *l, graft_region_id region, graft_node_id node, visitor *visit) {
    const graft_graph *graph = l->job->graphs[0];
    for (uint32_t index = 0; index < graft_node_output_count(graph, node); index++)
        FRONT_TRY(visit(l, region, graft_output_of(node, index)));
    return GRAFT_OK;
}

static graft_status visit_tensors(listing *l, visitor *visit) {
    const graft_graph *graph = l->job->graphs[0];
    EACH_REGION (region, graph) {
        FRONT_TRY(visit_outputs(l, region, graft_region_arguments(graph, region), visit));
        EACH_NODE (node, graph, region)
            FRONT_TRY(visit_outputs(l, region, node, visit));
    }
    return GRAFT_OK;
}

static graft_string label_of(front_job *job, graft_port port) {
    return graft_port_label(job->graphs[0], port, &job->storage);
}

static graft_string op_of(front_job *job, graft_node_id node) {
    const graft_graph *graph = job->graphs[0];
    return node.raw == graft_region_arguments(graph, graft_node_region(graph, node)).raw
               ? graft_str("input")
               : graft_node_op(graph, node);
}

static const char *place_of(front_job *job, graft_region_id region) {
    const graft_graph *graph = job->graphs[0];
    const char *name = front_printable(job, graft_region_name(graph, region));
    graft_node_id owner = graft_region_owner(graph, region);
    return owner.raw
               ? front_format(job, "%s of %s", name, front_printable(job, graft_node_label(graph, owner)))
               : front_format(job, "function %s", name);
}

static graft_status measure_name(listing *l, graft_region_id region, graft_port port) {
    size_t width = label_of(l->job, port).size;
    (void)region;
    if (width > (size_t)l->name_width && width <= WIDEST_NAME)
        l->name_width = (int)width;
    return GRAFT_OK;
}

static void print_tensor(listing *l, graft_region_id region, graft_port port,
                         const graft_inferred *inferred) {
    front_job *job = l->job;
    if (region.raw != l->last_region.raw)
        front_print(job, "\nTensors in %s:\n", place_of(job, region));
    l->last_region = region;
    front_print(job, "  %-*s  %-20s %-8s %s", l->name_width, front_printable(job, label_of(job, port)),
                front_printable(job, op_of(job, port.node)), graft_type_name(inferred->type),
                inferred->shape.rank < 0 ? "?" : front_shape_text(job, inferred, true));
    int64_t count = inferred->elements ? graft_shape_elements(inferred->shape) : 0;
    for (int64_t i = 0; i < count && count <= MOST_ELEMENTS_SHOWN; i++)
        front_print(job, "%s%s%s", i ? ", " : " = [", front_printable(job, inferred->elements[i].text),
                    i + 1 == count ? "]" : "");
    front_print(job, "\n");
}

static void add_tensor(listing *l, graft_region_id region, graft_port port, const graft_inferred *inferred) {
    front_job *job = l->job;
    json_t *entry = json_pack("{so so}", "name", front_json_string(job, label_of(job, port)), "op",
                              front_json_string(job, op_of(job, port.node)));
    if (region.raw != graft_main_region().raw)
        front_set(job, entry, "in", json_string(place_of(job, region)));
    front_merge(job, entry, front_json_tensor(job, inferred, true));
    if (inferred->elements)
        front_set(job, entry, "elements",
                  front_json_sizes(job, inferred->elements, graft_shape_elements(inferred->shape), true));
    front_append(job, l->tensors, entry);
}

static graft_status list_tensor(listing *l, graft_region_id region, graft_port port) {
    graft_inferred inferred;
    FRONT_TRY(front_infer(l->job, port, &inferred));
    graft_size_kind worst = inferred.shape.rank < 0 ? GRAFT_SIZE_DYNAMIC : GRAFT_SIZE_STATIC;
    for (int64_t axis = 0; axis < inferred.shape.rank; axis++)
        worst = inferred.sizes[axis].kind > worst ? inferred.sizes[axis].kind : worst;
    l->counts[worst]++;
    (l->tensors ? add_tensor : print_tensor)(l, region, port, &inferred);
    return GRAFT_OK;
}

static graft_status find_causes(listing *l) {
    front_job *job = l->job;
    graft_shapes *shapes;
    FRONT_TRY(front_shapes(job, &shapes));
    FRONT_TRY(graft_shapes_losses(shapes, &job->storage, &l->losses, &l->loss_count, &job->error));
    FRONT_TRY(graft_shapes_input_sizes(shapes, (graft_port){0}, &job->storage, &l->open, &l->open_count,
                                       &job->error));
    l->conflict.status = graft_shapes_check(shapes, &l->conflict);
    return GRAFT_OK;
}

graft_status front_print_shapes(front_job *job) {
    listing l = {job, .last_region = graft_main_region()};
    FRONT_TRY(find_causes(&l));
    FRONT_TRY(visit_tensors(&l, measure_name));
    front_print(job, "\nTensors:\n");
    FRONT_TRY(visit_tensors(&l, list_tensor));
    front_print(job, "\nShapes: %zu static, %zu that follow from the inputs' sizes, %zu unknown\n",
                l.counts[GRAFT_SIZE_STATIC], l.counts[GRAFT_SIZE_SYMBOLIC] + l.counts[GRAFT_SIZE_UNNAMED],
                l.counts[GRAFT_SIZE_DYNAMIC]);
    for (size_t i = 0; i < l.open_count; i++)
        front_print(job, "%s  %-20s axis %u of %s\n",
                    i ? "" : "\nOpen sizes, which --dim or --shape can fix:\n",
                    l.open[i].name.size ? front_printable(job, l.open[i].name) : "(no name)", l.open[i].axis,
                    front_printable(job, label_of(job, l.open[i].input)));
    for (size_t i = 0; i < l.loss_count; i++)
        front_print(job, "%s  %s (%s): %s\n", i ? "" : "\nShapes are first lost at:\n",
                    front_printable(job, label_of(job, l.losses[i].port)),
                    front_printable(job, op_of(job, l.losses[i].port.node)),
                    front_printable(job, l.losses[i].reason));
    if (l.conflict.status != GRAFT_OK)
        front_print(job, "\nThe model cannot run: %s\n", l.conflict.message);
    return GRAFT_OK;
}

graft_status front_add_shapes(front_job *job, json_t *object) {
    listing l = {job};
    FRONT_TRY(find_causes(&l));
    json_t *open = json_array(), *losses = json_array();
    l.tensors = json_array();
    FRONT_NEED(job, front_merge(job, object,
                                json_pack("{so so so}", "tensors", l.tensors, "open_sizes", open, "lost_at",
                                          losses)));
    for (const graft_input_size *size = l.open; l.open_count && size < l.open + l.open_count; size++)
        front_append(job, open,
                     json_pack("{so so sI}", "name",
                               size->name.size ? front_json_string(job, size->name) : json_null(), "input",
                               front_json_string(job, label_of(job, size->input)), "axis",
                               (json_int_t)size->axis));
    for (const graft_shape_loss *loss = l.losses; l.loss_count && loss < l.losses + l.loss_count; loss++)
        front_append(job, losses,
                     json_pack("{so so so so}", "tensor", front_json_string(job, label_of(job, loss->port)),
                               "node",
                               front_json_string(job, graft_node_label(job->graphs[0], loss->port.node)),
                               "op", front_json_string(job, op_of(job, loss->port.node)), "reason",
                               front_json_string(job, loss->reason)));
    if (l.conflict.status != GRAFT_OK)
        front_set(job, object, "conflict", front_json_string(job, graft_str(l.conflict.message)));
    return visit_tensors(&l, list_tensor);
}
