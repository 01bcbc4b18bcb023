/* What two ONNX models can differ in besides their nodes. */
#include "formats/compare/compare.h"

#include "formats/onnx/external.h"

enum { MODEL_CONFIGURATION = 26 };

static const graft_onnx *onnx_of(const graft_graph *graph) {
    return graph->dialect_state;
}

static graft_status read_external(void *comparison, const graft_graph *graph, const graft_tensor *tensor,
                                  char *bytes, graft_error *err) {
    if (graft_recipe_of_tensor(graph, tensor))
        return graft_tensor_compute(graph, tensor, bytes, err);
    const char *path =
        graft_path_beside(((graft_comparison *)comparison)->scratch, graph->model->path, tensor->location);
    GRAFT_NEED(path);
    return graft_read_range(path, tensor->offset, (size_t)tensor->length, bytes, err);
}

/* The files that nodes name, such as an EPContext's. */
static graft_status compare_named_files(graft_comparison *c, graft_error *err) {
    graft_pairing files = {0};
    for (size_t side = 0; side < 2; side++) {
        graft_onnx_data_list list = onnx_of(c->graphs[side])->external;
        GRAFT_TRY(graft_onnx_settle_optional(&list, c->graphs[side]->model->path, c->scratch, err));
        for (uint32_t i = 0; i < list.count; i++) {
            graft_string location = list.items[i].location;
            if (!list.items[i].whole)
                continue;
            const char *path = graft_path_beside(c->scratch, c->graphs[side]->model->path, location);
            GRAFT_NEED(path && graft_pair_up(c->scratch, &files, side, location, graft_str(path)));
        }
    }
    return graft_compare_files(c, &files, err);
}

/* An incomplete model was loaded without a look at where its locations lead. */
graft_status graft_onnx_prepare_comparison(graft_comparison *c, graft_diff_options *for_graphs,
                                           graft_error *err) {
    bool is_readable = !c->options.read_external;
    for (size_t side = 0; is_readable && side < 2; side++) {
        const graft_onnx_data_list *list = &onnx_of(c->graphs[side])->external;
        const char *path = c->graphs[side]->model->path;
        graft_error cause;
        graft_status status = path ? graft_onnx_check_data(list, path, c->scratch, &cause) : GRAFT_OK;
        GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
        if (status != GRAFT_OK)
            graft_note_difference(c, GRAFT_DIFFERS_IN_FILES,
                                  "in the %s, %s; so external data is compared by its location only",
                                  graft_ordinal(side), cause.message);
        is_readable = status == GRAFT_OK && (path || !list->count);
    }
    if (!is_readable)
        return GRAFT_OK;
    for_graphs->read_external = read_external;
    return compare_named_files(c, err);
}

/* The graphs have been found to agree on element types and sizes. The file also says what a sequence or a map
 * holds, and which sizes have the same symbol. */
static graft_status compare_value(graft_comparison *c, const char *what, const graft_port *ports,
                                  graft_error *err) {
    graft_string types[2] = {0};
    for (size_t side = 0; side < 2; side++)
        if (ports[side].node.raw)
            types[side] =
                graft_last_bytes(graft_info_of(c->graphs[side], ports[side])->source, ONNX_VALUE_TYPE);
    if (!types[0].size || !types[1].size)
        return GRAFT_OK;
    return graft_compare_messages(c, what, graft_port_name(c->graphs[0], ports[0]),
                                  &graft_onnx__type_proto__descriptor, types, err);
}

static graft_status compare_interfaces(graft_comparison *c, graft_error *err) {
    const graft_graph *a = c->graphs[0], *b = c->graphs[1];
    graft_region_id main_region = graft_main_region();
    const graft_node_id arguments[] = {graft_region_arguments(a, main_region),
                                       graft_region_arguments(b, main_region)},
                        results[] = {graft_region_results(a, main_region),
                                     graft_region_results(b, main_region)};
    for (uint32_t i = 0; i < graft_node_output_count(a, arguments[0]); i++)
        GRAFT_TRY(compare_value(
            c, "input", (graft_port[]){graft_output_of(arguments[0], i), graft_output_of(arguments[1], i)},
            err));
    for (size_t i = 0; i < graft_node_input_count(a, results[0]); i++)
        GRAFT_TRY(compare_value(
            c, "output",
            (graft_port[]){graft_node_input(a, results[0], i), graft_node_input(b, results[1], i)}, err));
    return GRAFT_OK;
}

graft_status graft_onnx_compare(graft_comparison *c, graft_error *err) {
    static const uint32_t fields[] = {ONNX_MODEL_TRAINING, MODEL_CONFIGURATION};
    const graft_string models[] = {onnx_of(c->graphs[0])->model, onnx_of(c->graphs[1])->model},
                       graphs[] = {graft_last_bytes(models[0], ONNX_MODEL_GRAPH),
                                   graft_last_bytes(models[1], ONNX_MODEL_GRAPH)};
    if (!c->interfaces_differ)
        GRAFT_TRY(compare_interfaces(c, err));
    for (size_t i = 0; i < GRAFT_COUNT(fields); i++)
        GRAFT_TRY(graft_compare_field(c, "the model", GRAFT_S(""), &graft_onnx__model_proto__descriptor,
                                      fields[i], models, err));
    return graft_compare_field(c, "the graph", GRAFT_S(""), &graft_onnx__graph_proto__descriptor,
                               ONNX_GRAPH_ANNOTATION, graphs, err);
}
