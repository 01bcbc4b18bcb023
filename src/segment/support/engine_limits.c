#include "segment/support/engine_limits.h"

#include "base/arguments.h"
#include "base/glob.h"
#include "graph/graph.h"

#define BAD_DEVICE "the engine's op does not run on its device"
#define NO_PORTS "the engine's op needs an input and an output"

static bool takes_port(const graft_engine *engine, const graft_graph *graph, graft_port port) {
    for (size_t i = 0; i < engine->port_type_count; i++)
        if (engine->port_types[i] == graft_port_type(graph, port))
            return true;
    return !engine->port_type_count;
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
        if (!takes_port(engine, graph, graft_node_input(graph, call, slot)))
            return "the engine's op does not take the type of one of its inputs";
    for (uint32_t index = 0; index < outputs; index++)
        if (!takes_port(engine, graph, graft_output_of(call, index)))
            return "the engine's op does not take the type of one of its outputs";
    if (engine->flags & GRAFT_ENGINE_PURE && graft_node_traits(graph, call) & GRAFT_TRAIT_STATEFUL)
        return "the engine's op cannot hold stateful nodes";
    return !takes_device(engine, graph, call)       ? BAD_DEVICE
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
    if (takes_device(&l->engine, graph, node))
        return !l->given.supports || l->given.supports(l->given.user, graph, node, reason);
    *reason = BAD_DEVICE;
    return false;
}

static bool allows_input(void *user, const graft_graph *graph, graft_port tensor, graft_node_id reader) {
    const limits *l = user;
    return takes_port(&l->engine, graph, tensor) &&
           (!l->given.allows_input || l->given.allows_input(l->given.user, graph, tensor, reader));
}

static bool allows_output(void *user, const graft_graph *graph, graft_port tensor) {
    const limits *l = user;
    return takes_port(&l->engine, graph, tensor) &&
           (!l->given.allows_output || l->given.allows_output(l->given.user, graph, tensor));
}

static bool accepts(void *user, const graft_graph *graph, const graft_segment *segment, const char **reason) {
    const limits *l = user;
    if (takes_counts(&l->engine, segment->input_count, segment->output_count))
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
    backend->supports = backend->supports || l->engine.excluded_devices ? supports : NULL;
    backend->allows_input = backend->allows_input || l->engine.port_type_count ? allows_input : NULL;
    backend->allows_output = backend->allows_output || l->engine.port_type_count ? allows_output : NULL;
    backend->accepts = backend->accepts || l->engine.flags & GRAFT_ENGINE_NEEDS_PORTS ? accepts : NULL;
    return GRAFT_OK;
}
