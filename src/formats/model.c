/* What a graph remembers of its file. */
#include "formats/format.h"
#include "graph/journal.h"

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

/* What unwrapping takes from the model. */
typedef struct wrapping {
    graft_undo_hook hook;
    const graft_format *format;
    graft_model_outline outline;
    uint32_t fault_count;
} wrapping;

static void wrap_again(graft_graph *graph, const graft_undo_hook *hook) {
    const wrapping *old = (const wrapping *)hook;
    graph->model->format = old->format;
    graph->model->outline = old->outline;
    graph->model->faults.count = old->fault_count;
}

static bool unwrap(graft_graph *graph) {
    struct graft_model *model = graph->model;
    wrapping *old = graft_arena_copy(
        &graph->arena, &(wrapping){{wrap_again}, model->format, model->outline, model->faults.count}, 1,
        sizeof *old);
    if (!old || !graft_write_hook(graph, &old->hook) || !graft_write_declared(graph, NULL))
        return false;
    model->format = model->format->bare;
    model->outline = (graft_model_outline){0};
    model->faults.count = 0;
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN) {
        if (!(graft_node_at(graph, id)->traits & GRAFT_TRAIT_HELD))
            continue;
        graft_node *node = graft_write_node(graph, id, 0);
        if (!node)
            return false;
        node->traits &= ~(uint32_t)GRAFT_TRAIT_HELD;
    }
    GRAFT_EACH_REGION (region, graph) {
        uint32_t state = graft_region_at(graph, region)->state;
        if (state & GRAFT_REGION_ENTRY &&
            !graft_write_region_state(graph, region, state & ~(uint32_t)GRAFT_REGION_ENTRY))
            return false;
    }
    return true;
}

graft_status graft_model_unwrap(graft_graph *graph) {
    if (!graph || !graph->model || !graph->model->format->bare)
        return graph ? GRAFT_OK : GRAFT_ERR_ARGUMENT;
    graft_transaction transaction = graft_begin_job(graph);
    return graft_graph_end(graph, transaction, unwrap(graph) ? GRAFT_OK : GRAFT_ERR_NO_MEMORY);
}
