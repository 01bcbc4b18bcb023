/* Where the value of a port comes from, seen through identities, captures, calls and loops. */
#ifndef GRAFT_ANALYSIS_WEIGHTS_SOURCES_H
#define GRAFT_ANALYSIS_WEIGHTS_SOURCES_H

#include "analysis/weights/cache.h"

/* Appends the constants and variables that the port may stand for: at least one. GRAFT_ERR_NOT_FOUND if it
 * may also be anything else. */
graft_status graft_find_sources(graft_weight_cache *cache, graft_port port, graft_arena *scratch,
                                graft_port_vec *sources, graft_error *err);

#endif
