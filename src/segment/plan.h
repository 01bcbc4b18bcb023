/* A plan, as the passes that apply it see it. */
#ifndef GRAFT_SEGMENT_PLAN_H
#define GRAFT_SEGMENT_PLAN_H

#include "graft/partition.h"
#include "graft/shapes.h"
#include "segment/boundary.h"

/* A fetched member: its place, and the run of the segment's outputs that callers can see. */
typedef struct graft_stub {
    uint32_t member, position, first_output, output_count;
} graft_stub;

typedef struct graft_planned_segment {
    graft_segment view;
    graft_boundary boundary;
    graft_stub *stubs;
    uint32_t stub_count;
    uint32_t place;        /* In the stored order: where the call goes. */
    uint32_t size;         /* Its compute nodes, if segments are to be ranked. */
    uint32_t region_index; /* In `regions`. */
    const char *relay;     /* The name of the node through which control edges leave it, if they need one. */
    const graft_engine *engine;
    bool stateful;
    uint32_t function, relay_node; /* Set by applying. */
} graft_planned_segment;

typedef struct graft_planned_region {
    uint32_t region;
    uint32_t first_segment, segment_count, applied_count;
    uint32_t stored_count; /* The length of its stored order when it was planned. */
    bool was_sorted;
} graft_planned_region;

struct graft_plan {
    graft_arena arena;
    const graft_graph *graph;
    uint64_t version; /* Of the graph, as the plan last saw it. */
    GRAFT_VEC(graft_planned_segment) segments;
    GRAFT_VEC(graft_planned_region) regions;
    GRAFT_VEC(graft_left_out) left_out;
    /* Node ids of the copied ones that must stay even when nothing reads them. For engines that take weights,
     * applying adds those that a segment gives out. */
    graft_tuples fetched_constants;
    size_t lower_bound;
    uint64_t work; /* What planning took, in the units of graft_add_work. */
    GRAFT_VEC(graft_proof) proofs;
    GRAFT_VEC(struct graft_region_state *) region_states; /* Kept only to explain or to rank the segments. */
    bool explains, has_keys, goes_by_savings;
    bool dropped_calls; /* See graft_engine_facts. */
    uint32_t applied_count;
    const struct graft_timing *timing; /* NULL unless planning needed costs. */
    double seconds_saved;              /* If it goes by savings. */
    graft_shapes *shapes; /* Of the graph before any segment was applied. It runs only if it is asked. */
    struct graft_wide_waiters *wide_waiters; /* NULL until applying needs it. */
};

static inline graft_status graft_report_stale_plan(graft_error *err) {
    return graft_fail(err, GRAFT_ERR_ARGUMENT, "the graph has changed since it was planned; plan again");
}

static inline graft_status graft_check_unapplied(const graft_plan *plan, graft_error *err) {
    return plan->applied_count || plan->version != plan->graph->version ? graft_report_stale_plan(err)
                                                                        : GRAFT_OK;
}

#endif
