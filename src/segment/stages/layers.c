/* The layers of a model, as its names tell them. A node's layer is the outermost numbered scope that it lies
 * in: "model.layers.3" of the module "model.layers.3.mlp", or "bert/layer_3" of "bert/layer_3/output/add". */
#include "segment/stages/tasks.h"

/* The path up to its first part that ends in "." or "_" and a number. Empty if there is none. */
static graft_string numbered_prefix(graft_string path) {
    for (size_t at = 0; at < path.size; at++) {
        size_t end = at + 1;
        if (path.data[at] != '.' && path.data[at] != '_')
            continue;
        while (end < path.size && path.data[end] >= '0' && path.data[end] <= '9')
            end++;
        if (end > at + 1 && (end == path.size || path.data[end] == '.' || path.data[end] == '/'))
            return (graft_string){path.data, end};
    }
    return (graft_string){path.data, 0};
}

static graft_status layer_of(const graft_graph *graph, graft_node_id node, graft_arena *scratch,
                             graft_string *layer, graft_error *err) {
    const graft_string *scopes = NULL;
    size_t count = 0;
    graft_string folder = graft_node_label(graph, node);
    while (folder.size && folder.data[folder.size - 1] != '/')
        folder.size--;
    if (graph->dialect.scopes)
        GRAFT_TRY(graph->dialect.scopes(graph->dialect_state, graph, node, scratch, &scopes, &count, err));
    *layer = count ? GRAFT_S("") : numbered_prefix(folder);
    /* The last scope is the node itself, whose number, as in "add_7", is no layer's. */
    for (size_t i = 0; i + 1 < count && !layer->size; i++)
        *layer = numbered_prefix(scopes[i]);
    return GRAFT_OK;
}

graft_status graft_find_layers(const graft_round *round, graft_tasks *tasks, graft_error *err) {
    graft_symbols names = {0};
    uint32_t *layers;
    GRAFT_NEED(tasks->pipeline.layers = GRAFT_ZEROED(round->scratch, layers, tasks->pipeline.count));
    for (uint32_t task = 1; task < tasks->pipeline.count; task++) {
        graft_string layer;
        GRAFT_TRY(layer_of(round->planner->graph,
                           graft_node_id_of(graft_last_node_of(round, tasks->unit_of[task])), round->scratch,
                           &layer, err));
        GRAFT_NEED(!layer.size || graft_symbol_intern(round->scratch, &names, layer, &layers[task]));
    }
    return GRAFT_OK;
}
