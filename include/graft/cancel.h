/** Stopping a long call. See docs/embedding.md. */
#ifndef GRAFT_CANCEL_H
#define GRAFT_CANCEL_H

#include "graft/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Long calls ask this often, on their own thread, so it should do no more than read a flag. Once it is true,
 *  the call fails with GRAFT_ERR_CANCELLED, which like any failure changes nothing. It must then stay true
 *  until the call has returned. All zeros never cancels. */
typedef struct graft_cancel {
    bool (*is_requested)(void *user);
    void *user;
    /** May be NULL. Long calls tell it how far they have come, as in 3000 of 5000 "nodes read". `what` lasts
     *  for ever, and `total` is 0 if it is not known. A call has several steps, each with its own count. */
    void (*progress)(void *user, const char *what, uint64_t done, uint64_t total);
} graft_cancel;

/** Makes planning, rewriting, passes and saves of the graph ask `cancel`, whose `user` is borrowed until it
 * is replaced. For loading too, set it in graft_load_options. */
GRAFT_API void graft_graph_set_cancel(graft_graph *graph, graft_cancel cancel);

#ifdef __cplusplus
}
#endif
#endif
