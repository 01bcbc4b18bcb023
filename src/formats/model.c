/* What a graph remembers of its file. */
#include "formats/format.h"

#include <stdarg.h>
#include <stdio.h>

bool graft_note_fault(graft_graph *graph, const char *format, ...) {
    graft_error fault;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.message, sizeof fault.message, format, arguments);
    va_end(arguments);
    graft_string text = graft_str(fault.message);
    return graft_string_keep(&graph->arena, &text) && GRAFT_PUSH(&graph->arena, &graph->model->faults, text);
}

bool graft_regions_are_edited(const graft_graph *graph, uint32_t first, uint32_t loaded_end) {
    for (uint32_t id = first; id < graph->regions.count; id++) {
        uint32_t state = graft_region_at(graph, id)->state & (GRAFT_REGION_LIVE | GRAFT_REGION_EDITED);
        if (id < loaded_end ? state != GRAFT_REGION_LIVE : state & GRAFT_REGION_LIVE)
            return true;
    }
    return false;
}

const char *graft_graph_format(const graft_graph *graph) {
    return graph->model ? graph->model->format->name : NULL;
}

graft_model_outline graft_model_outline_of(const graft_graph *graph) {
    return graph->model ? graph->model->outline : (graft_model_outline){0};
}

void graft_model_unwrap(graft_graph *graph) {
    struct graft_model *model = graph->model;
    if (!model || !model->format->bare)
        return;
    model->format = model->format->bare;
    model->outline = (graft_model_outline){0};
    model->faults.count = 0;
    graph->declared = NULL;
    graph->version = ++graph->last_version;
    GRAFT_EACH_NODE (node, graph, GRAFT_MAIN)
        graft_node_at(graph, node)->traits &= ~(uint32_t)GRAFT_TRAIT_HELD;
    GRAFT_EACH_REGION (region, graph)
        graft_region_at(graph, region)->state &= ~(uint32_t)GRAFT_REGION_ENTRY;
}
