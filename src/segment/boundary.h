/* The one routine that works out the ports of a set of nodes. */
#ifndef GRAFT_SEGMENT_BOUNDARY_H
#define GRAFT_SEGMENT_BOUNDARY_H

#include "analysis/interface.h"

/* Constants up to this many bytes are copied into each set that reads them. */
enum { GRAFT_COPY_LIMIT = 1024 };

/* A data edge into the set, and the input that it reads; past the inputs, the copy. */
typedef struct graft_crossing {
    uint32_t edge, source;
} graft_crossing;

/* A member that waits for an outside node which also gives this input. */
typedef struct graft_input_wait {
    uint32_t member, input;
} graft_input_wait;

typedef struct graft_boundary {
    /* Distinct, ordered by the producer's stored place, then by index. */
    graft_port *inputs, *outputs;
    graft_node_id *copies;
    graft_crossing *crossings;
    graft_input_wait *waits;
    uint32_t input_count, output_count, copy_count, crossing_count, wait_count;
    bool is_waited_for; /* A control edge leaves the set. */
} graft_boundary;

/* Shared by all the sets of one graph, so that each costs only its own size. */
typedef struct graft_boundaries {
    const graft_graph *graph;
    graft_arena *scratch;
    uint32_t *set_of; /* By node id; 0 outside any. The user numbers the sets of each region. */
    /* By node id. The user sets GRAFT_MAY_COPY on the constants that may be copied if they are small. */
    uint8_t *copying;
    /* The rest is private. */
    bool *fetched; /* By port. */
    uint32_t *slot, slots_used;
    GRAFT_VEC(uint64_t) keys, spare_keys;
    GRAFT_VEC(graft_crossing) crossings;
    GRAFT_VEC(graft_input_wait) waits;
} graft_boundaries;

enum { GRAFT_MAY_COPY = 1, GRAFT_COPIED };

bool graft_boundaries_init(graft_boundaries *boundaries, const graft_graph *graph, graft_arena *scratch);

/* Makes the fetched tensors outputs of whichever set has them. Where a stub has to stand in for a node, that
 * includes the outputs before a fetched one. */
void graft_boundaries_fetch(graft_boundaries *boundaries, const graft_interface *interface);

/* `members` are all the nodes of one set. The arrays go into `storage`. */
graft_status graft_boundary_of(graft_boundaries *boundaries, const graft_node_id *members, size_t count,
                               graft_arena *storage, graft_boundary *boundary, graft_error *err);

/* The index of the member's first output among the set's. Valid until the graph is edited. */
uint32_t graft_first_output_of(const graft_graph *graph, const graft_boundary *boundary, uint32_t member);

/* Whether some outside node, or another set, both reads from these members and waits for one of them. */
graft_status graft_has_parallel_control(const graft_boundaries *boundaries, const graft_node_id *members,
                                        size_t count, const graft_boundary *boundary, bool *parallel,
                                        graft_error *err);

#endif
