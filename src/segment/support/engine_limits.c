#include "segment/support/engine_limits.h"

#include "analysis/constants.h"
#include "base/arguments.h"
#include "base/glob.h"
#include "graph/edit.h"

#define BAD_DEVICE "the engine's op does not run on its device"
#define IN_FUNCTION "the engine's op cannot stand in a function; inline its calls first"
#define NO_PORTS "the engine's op needs an input and an output"

bool graft_engine_takes_type(const graft_engine *engine, const graft_graph *graph, graft_port port) {
    for (size_t i = 0; i < engine->port_type_count; i++)
        if (engine->port_types[i] == graft_port_type(graph, port))
            return true;
    return !engine->port_type_count;
}

uint32_t graft_engine_weight(const graft_engine *engine, const graft_graph *graph, graft_port input) {
    if (!graft_engine_takes_weights(engine))
        return 0;
    uint32_t constant = graft_constant_behind(graph, input);
    /* A control edge on the way decides when the engine runs, so that input has to stay. */
    for (; constant && input.node.raw; input = graft_node_input(graph, input.node, input.index)) {
        input = graft_follow_captures(graph, input);
        if (graft_node_at(graph, input.node.raw)->control_count)
            return 0;
    }
    return constant;
}

static bool takes_input(const graft_engine *engine, const graft_graph *graph, graft_port input) {
    return graft_engine_takes_type(engine, graph, input) || graft_engine_weight(engine, graph, input);
}

static bool takes_place(const graft_engine *engine, const graft_graph *graph, graft_node_id node) {
    return !(engine->flags & GRAFT_ENGINE_OUTSIDE_FUNCTIONS) ||
           graft_outermost_region(graph, graft_node_at(graph, node.raw)->region) == GRAFT_MAIN;
}

static bool takes_device(const graft_engine *engine, const graft_graph *graph, graft_node_id node) {
    return !engine->excluded_devices ||
           !graft_glob_matches(engine->excluded_devices, graft_node_device(graph, node).data);
}

static bool takes_counts(const graft_engine *engine, size_t inputs, size_t outputs) {
    return !(engine->flags & GRAFT_ENGINE_NEEDS_PORTS) || (inputs && outputs);
}

const char *graft_engine_objection(const graft_engine *engine, const graft_graph *graph, graft_node_id call) {
    size_t inputs = graft_node_input_count(graph, call), outputs = graft_node_output_count(graph, call);
    for (size_t slot = 0; slot < inputs; slot++)
        if (!takes_input(engine, graph, graft_node_input(graph, call, slot)))
            return "the engine's op does not take the type of one of its inputs";
    for (uint32_t index = 0; index < outputs; index++)
        if (!graft_engine_takes_type(engine, graph, graft_output_of(call, index)))
            return "the engine's op does not take the type of one of its outputs";
    if (engine->flags & GRAFT_ENGINE_PURE && graft_node_traits(graph, call) & GRAFT_TRAIT_STATEFUL)
        return "the engine's op cannot hold stateful nodes";
    return !takes_device(engine, graph, call)       ? BAD_DEVICE
           : !takes_place(engine, graph, call)      ? IN_FUNCTION
           : !takes_counts(engine, inputs, outputs) ? NO_PORTS
                                                    : NULL;
}

/* Each callback asks the engine, and then the back end as it was given. */
typedef struct limits {
    graft_engine engine;
    graft_backend given;
} limits;

static bool supports(void *user, const graft_graph *graph, graft_node_id node, const char **reason) {
    const limits *l = user;
    bool has_place = takes_place(&l->engine, graph, node);
    if (has_place && takes_device(&l->engine, graph, node))
        return !l->given.supports || l->given.supports(l->given.user, graph, node, reason);
    *reason = has_place ? BAD_DEVICE : IN_FUNCTION;
    return false;
}

static bool allows_input(void *user, const graft_graph *graph, graft_port tensor, graft_node_id reader) {
    const limits *l = user;
    return takes_input(&l->engine, graph, tensor) &&
           (!l->given.allows_input || l->given.allows_input(l->given.user, graph, tensor, reader));
}

static bool allows_output(void *user, const graft_graph *graph, graft_port tensor) {
    const limits *l = user;
    return graft_engine_takes_type(&l->engine, graph, tensor) &&
           (!l->given.allows_output || l->given.allows_output(l->given.user, graph, tensor));
}

static bool accepts(void *user, const graft_graph *graph, const graft_segment *segment, const char **reason) {
    const limits *l = user;
    size_t inputs = 0;
    for (size_t i = 0; i < segment->input_count; i++)
        inputs += !graft_engine_weight(&l->engine, graph, segment->inputs[i]);
    if (takes_counts(&l->engine, inputs, segment->output_count))
        return !l->given.accepts || l->given.accepts(l->given.user, graph, segment, reason);
    *reason = NO_PORTS;
    return false;
}

graft_status graft_add_engine_limits(graft_backend *backend, graft_arena *storage, graft_error *err) {
    limits *l;
    if (!backend->engine)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_ALLOC(storage, l, 1));
    GRAFT_TRY(graft_read_options(&l->engine, sizeof l->engine, backend->engine, err));
    GRAFT_REQUIRE_ITEMS(l->engine.port_types, l->engine.port_type_count);
    l->given = *backend;
    backend->user = l;
    backend->stateful &= !(l->engine.flags & GRAFT_ENGINE_PURE);
    backend->supports =
        backend->supports || l->engine.excluded_devices || l->engine.flags & GRAFT_ENGINE_OUTSIDE_FUNCTIONS
            ? supports
            : NULL;
    backend->allows_input = backend->allows_input || l->engine.port_type_count ? allows_input : NULL;
    backend->allows_output = backend->allows_output || l->engine.port_type_count ? allows_output : NULL;
    backend->accepts = backend->accepts || l->engine.flags & GRAFT_ENGINE_NEEDS_PORTS ? accepts : NULL;
    return GRAFT_OK;
}
