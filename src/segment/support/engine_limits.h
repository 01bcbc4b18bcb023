/* What an engine's op cannot stand for. */
#ifndef GRAFT_SEGMENT_SUPPORT_ENGINE_LIMITS_H
#define GRAFT_SEGMENT_SUPPORT_ENGINE_LIMITS_H

#include "graft/backend.h"

/* Adds the limits of its engine, if it has one, to a back end's own vetoes. */
graft_status graft_add_engine_limits(graft_backend *backend, graft_arena *storage, graft_error *err);

/* Whether a tensor of this port's type may enter or leave it. */
bool graft_engine_takes_type(const graft_engine *engine, const graft_graph *graph, graft_port port);

static inline bool graft_engine_takes_weights(const graft_engine *engine) {
    return engine->flags & (GRAFT_ENGINE_TAKES_WEIGHTS | GRAFT_ENGINE_TAKES_SHARED_WEIGHTS);
}

/* The constant that the engine could hold in place of this input, or 0. */
uint32_t graft_engine_weight(const graft_engine *engine, const graft_graph *graph, graft_port input);

/* Why the engine cannot take the place of a call that was made without it in mind; NULL if it can. */
const char *graft_engine_objection(const graft_engine *engine, const graft_graph *graph, graft_node_id call);

#endif
