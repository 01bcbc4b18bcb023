#include "analysis/constants.h"

#include "analysis/weights/cache.h"
#include "base/arguments.h"
#include "graft/backend.h"
#include "graph/edit.h"
#include "graph/types.h"

enum { SHORT_CHAIN = 8 };

/* Takes one step back, if the port only hands on another's value. Otherwise it says what the port is. A node
 * with a trait in `opaque` counts as computed. */
static bool step_back(const graft_graph *graph, graft_port *port, uint32_t through, uint32_t opaque,
                      graft_origin *origin) {
    *origin = GRAFT_RUN_TIME;
    if (!port->node.raw)
        return false;
    *port = graft_follow_captures(graph, *port);
    uint32_t traits = graft_node_traits(graph, port->node);
    if (traits & opaque)
        return false;
    graft_port source = graft_node_input(graph, port->node, traits & through ? port->index : 0);
    if (graft_is_handle(graft_port_type(graph, *port)) ||
        (traits & GRAFT_TRAIT_STATEFUL && graft_is_handle(graft_port_type(graph, source))))
        *origin = GRAFT_VARIABLE;
    else if (traits & GRAFT_TRAIT_INPUT ||
             (traits & (GRAFT_TRAIT_CONSTANT | through) && graft_is_declared_input(graph, *port)))
        *origin = GRAFT_FEEDABLE;
    else if (traits & through)
        return *port = source, true;
    else if (traits & GRAFT_TRAIT_CONSTANT)
        *origin = GRAFT_CONSTANT;
    return false;
}

static graft_port link_before(const graft_graph *graph, graft_port port, uint32_t through) {
    graft_origin origin;
    return step_back(graph, &port, through, 0, &origin) ? port : (graft_port){0};
}

graft_origin graft_origin_of(const graft_graph *graph, graft_port *port, uint32_t through) {
    graft_origin origin;
    /* The count ends a cycle of identities, which only an unverified graph can have. */
    for (uint32_t steps = 0; step_back(graph, port, through, 0, &origin) && steps < graph->nodes.count;
         steps++) {
        graft_weight_cache *cache = steps == SHORT_CHAIN ? graft_borrow_cache(graph) : NULL;
        if (cache)
            graft_follow_chain(cache, link_before, through, port);
        graft_return_cache(cache);
    }
    return origin;
}

uint32_t graft_constant_behind(const graft_graph *graph, graft_port port) {
    graft_origin origin = GRAFT_RUN_TIME;
    for (uint32_t steps = 0; steps <= SHORT_CHAIN; steps++)
        if (!step_back(graph, &port, GRAFT_TRAIT_IDENTITY, GRAFT_TRAIT_HELD, &origin))
            break;
    return origin == GRAFT_CONSTANT ? port.node.raw : 0;
}

const char *graft_origin_text(graft_origin origin) {
    switch (origin) {
    case GRAFT_CONSTANT: return "a constant";
    case GRAFT_VARIABLE: return "a checkpoint variable, not a constant; freeze the model first";
    case GRAFT_FEEDABLE: return "a value that callers can feed, not a constant";
    default: return "computed at run time, not a constant";
    }
}

graft_status graft_port_constant(const graft_graph *graph, graft_port port, graft_arena *storage,
                                 graft_tensor *out_tensor, graft_error *err) {
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_tensor);
    GRAFT_TRY(graft_check_node(graph, port.node, err));
    if (port.index >= graft_node_output_count(graph, port.node))
        return GRAFT_FAIL_AT(graph, port.node.raw, GRAFT_ERR_ARGUMENT, "it has no output %u", port.index);
    graft_port source = port;
    graft_origin origin = graft_origin_of(graph, &source, GRAFT_TRAIT_IDENTITY);
    if (graph->compiled_call &&
        source.node.raw == graft_node_in_place(graph, graph->compiled_function, GRAFT_AT_ARGUMENTS)) {
        source = graft_node_input(graph, graft_node_id_of(graph->compiled_call), source.index);
        origin = graft_origin_of(graph, &source, GRAFT_TRAIT_IDENTITY);
    }
    if (origin != GRAFT_CONSTANT)
        return GRAFT_FAIL_AT(graph, port.node.raw, GRAFT_ERR_NOT_FOUND, "it is %s",
                             graft_origin_text(origin));
    if (!graph->dialect.constant)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "the dialect cannot read constants");
    *out_tensor = (graft_tensor){.shape.rank = -1};
    return graph->dialect.constant(graph->dialect_state, graph, source.node, storage, out_tensor, err);
}

graft_status graft_try_constant(const graft_graph *graph, uint32_t node, graft_arena *storage,
                                graft_tensor *tensor, bool *is_known, graft_error *err) {
    *tensor = (graft_tensor){.shape.rank = -1};
    /* A malformed tensor in a file is for `check` to report, but a host's failure is meant for its caller. */
    graft_error *told = graph->codec ? NULL : err;
    graft_status status =
        graph->dialect.constant
            ? GRAFT_CALL_BACK(told, graph->dialect.constant(graph->dialect_state, graph,
                                                            graft_node_id_of(node), storage, tensor, told))
            : GRAFT_ERR_UNSUPPORTED;
    *is_known = status == GRAFT_OK;
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    return graph->codec || status == GRAFT_ERR_UNSUPPORTED || status == GRAFT_ERR_NOT_FOUND
               ? GRAFT_OK
               : graft_blame_node(graph, node, status, err);
}

graft_status graft_constant_bytes(const graft_graph *graph, uint32_t node, uint64_t *bytes,
                                  graft_error *err) {
    graft_tensor value;
    graft_arena scratch;
    bool is_known;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = graft_try_constant(graph, node, &scratch, &value, &is_known, err);
    *bytes = is_known ? graft_dense_bytes(&value) : UINT64_MAX;
    if (*bytes != UINT64_MAX && !graft_type_bits(value.type)) {
        *bytes = value.data.size + (uint64_t)graft_shape_elements(value.shape);
        for (size_t i = 0; i < value.string_count; i++)
            *bytes += value.strings[i].size;
    }
    graft_arena_release(&scratch);
    return status;
}
