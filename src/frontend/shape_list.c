/* info --shapes: every tensor, the sizes that the inputs leave open, and where shapes are lost. */
#include "shapes.h"

enum { MOST_ELEMENTS_SHOWN = 8, WIDEST_NAME = 48 };

typedef struct listing {
    cli_job *job;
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
        CLI_TRY(visit(l, region, graft_output_of(node, index)));
    return GRAFT_OK;
}

static graft_status visit_tensors(listing *l, visitor *visit) {
    const graft_graph *graph = l->job->graphs[0];
    EACH_REGION (region, graph) {
        CLI_TRY(visit_outputs(l, region, graft_region_arguments(graph, region), visit));
        EACH_NODE (node, graph, region)
            CLI_TRY(visit_outputs(l, region, node, visit));
    }
    return GRAFT_OK;
}

static graft_string label_of(cli_job *job, graft_port port) {
    return graft_port_label(job->graphs[0], port, &job->storage);
}

static graft_string op_of(cli_job *job, graft_node_id node) {
    const graft_graph *graph = job->graphs[0];
    return node.raw == graft_region_arguments(graph, graft_node_region(graph, node)).raw
               ? graft_str("input")
               : graft_node_op(graph, node);
}

static const char *place_of(cli_job *job, graft_region_id region) {
    const graft_graph *graph = job->graphs[0];
    const char *name = cli_printable(job, graft_region_name(graph, region));
    graft_node_id owner = graft_region_owner(graph, region);
    return owner.raw ? cli_format(job, "%s of %s", name, cli_printable(job, graft_node_label(graph, owner)))
                     : cli_format(job, "function %s", name);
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
    cli_job *job = l->job;
    if (region.raw != l->last_region.raw)
        printf("\nTensors in %s:\n", place_of(job, region));
    l->last_region = region;
    printf("  %-*s  %-20s %-8s %s", l->name_width, cli_printable(job, label_of(job, port)),
           cli_printable(job, op_of(job, port.node)), graft_type_name(inferred->type),
           inferred->shape.rank < 0 ? "?" : cli_shape_text(job, inferred, true));
    int64_t count = inferred->elements ? graft_shape_elements(inferred->shape) : 0;
    for (int64_t i = 0; i < count && count <= MOST_ELEMENTS_SHOWN; i++)
        printf("%s%s%s", i ? ", " : " = [", cli_printable(job, inferred->elements[i].text),
               i + 1 == count ? "]" : "");
    putchar('\n');
}

static void add_tensor(listing *l, graft_region_id region, graft_port port, const graft_inferred *inferred) {
    cli_job *job = l->job;
    json_t *entry = json_pack("{so so}", "name", cli_json_string(job, label_of(job, port)), "op",
                              cli_json_string(job, op_of(job, port.node)));
    if (region.raw != graft_main_region().raw)
        json_object_set_new(entry, "in", json_string(place_of(job, region)));
    json_object_update_new(entry, cli_json_tensor(job, inferred, true));
    if (inferred->elements)
        json_object_set_new(
            entry, "elements",
            cli_json_sizes(job, inferred->elements, graft_shape_elements(inferred->shape), true));
    json_array_append_new(l->tensors, entry);
}

static graft_status list_tensor(listing *l, graft_region_id region, graft_port port) {
    graft_inferred inferred;
    CLI_TRY(cli_infer(l->job, port, &inferred));
    graft_size_kind worst = inferred.shape.rank < 0 ? GRAFT_SIZE_DYNAMIC : GRAFT_SIZE_STATIC;
    for (int64_t axis = 0; axis < inferred.shape.rank; axis++)
        worst = inferred.sizes[axis].kind > worst ? inferred.sizes[axis].kind : worst;
    l->counts[worst]++;
    (l->tensors ? add_tensor : print_tensor)(l, region, port, &inferred);
    return GRAFT_OK;
}

static graft_status find_causes(listing *l) {
    cli_job *job = l->job;
    graft_shapes *shapes;
    CLI_TRY(cli_shapes(job, &shapes));
    CLI_TRY(graft_shapes_losses(shapes, &job->storage, &l->losses, &l->loss_count, &job->error));
    CLI_TRY(graft_shapes_input_sizes(shapes, (graft_port){0}, &job->storage, &l->open, &l->open_count,
                                     &job->error));
    l->conflict.status = graft_shapes_check(shapes, &l->conflict);
    return GRAFT_OK;
}

graft_status cli_print_shapes(cli_job *job) {
    listing l = {job, .last_region = graft_main_region()};
    CLI_TRY(find_causes(&l));
    CLI_TRY(visit_tensors(&l, measure_name));
    puts("\nTensors:");
    CLI_TRY(visit_tensors(&l, list_tensor));
    printf("\nShapes: %zu static, %zu that follow from the inputs' sizes, %zu unknown\n",
           l.counts[GRAFT_SIZE_STATIC], l.counts[GRAFT_SIZE_SYMBOLIC] + l.counts[GRAFT_SIZE_UNNAMED],
           l.counts[GRAFT_SIZE_DYNAMIC]);
    for (size_t i = 0; i < l.open_count; i++)
        printf("%s  %-20s axis %u of %s\n", i ? "" : "\nOpen sizes, which --dim or --shape can fix:\n",
               l.open[i].name.size ? cli_printable(job, l.open[i].name) : "(no name)", l.open[i].axis,
               cli_printable(job, label_of(job, l.open[i].input)));
    for (size_t i = 0; i < l.loss_count; i++)
        printf("%s  %s (%s): %s\n", i ? "" : "\nShapes are first lost at:\n",
               cli_printable(job, label_of(job, l.losses[i].port)),
               cli_printable(job, op_of(job, l.losses[i].port.node)), cli_printable(job, l.losses[i].reason));
    if (l.conflict.status != GRAFT_OK)
        printf("\nThe model cannot run: %s\n", l.conflict.message);
    return GRAFT_OK;
}

graft_status cli_add_shapes(cli_job *job, json_t *object) {
    listing l = {job};
    CLI_TRY(find_causes(&l));
    json_t *open = json_array(), *losses = json_array();
    l.tensors = json_array();
    if (json_object_update_new(
            object, json_pack("{so so so}", "tensors", l.tensors, "open_sizes", open, "lost_at", losses)))
        return graft_fail(&job->error, GRAFT_ERR_NO_MEMORY, "out of memory");
    for (const graft_input_size *size = l.open; l.open_count && size < l.open + l.open_count; size++)
        json_array_append_new(open,
                              json_pack("{so so sI}", "name",
                                        size->name.size ? cli_json_string(job, size->name) : json_null(),
                                        "input", cli_json_string(job, label_of(job, size->input)), "axis",
                                        (json_int_t)size->axis));
    for (const graft_shape_loss *loss = l.losses; l.loss_count && loss < l.losses + l.loss_count; loss++)
        json_array_append_new(
            losses, json_pack("{so so so so}", "tensor", cli_json_string(job, label_of(job, loss->port)),
                              "node", cli_json_string(job, graft_node_label(job->graphs[0], loss->port.node)),
                              "op", cli_json_string(job, op_of(job, loss->port.node)), "reason",
                              cli_json_string(job, loss->reason)));
    if (l.conflict.status != GRAFT_OK)
        json_object_set_new(object, "conflict", cli_json_string(job, graft_str(l.conflict.message)));
    return visit_tensors(&l, list_tensor);
}
