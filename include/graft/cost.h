/** A plan in bytes and seconds. A back end's `cost` is in graft/backend.h. See docs/cost.md. */
#ifndef GRAFT_COST_H
#define GRAFT_COST_H

#include "graft/partition.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Of one run of a segment. Later versions may add fields. */
typedef struct graft_segment_figures {
    double share;            /**< Of the time that the host alone would take, from 0 to 1. */
    double operations;       /**< As in graft_work. */
    double host_seconds;     /**< What its nodes would take on the host. */
    double compute_seconds;  /**< What they take on its back end. */
    double transfer_seconds; /**< Its input and output bytes, over the link. */
    double seconds;          /**< Those two, and the launch. */
    uint64_t weight_bytes;   /**< Of the constants that it holds or reads. */
    /** The most that its other tensors take at once, if its nodes run in their order. */
    uint64_t peak_activation_bytes;
    uint64_t input_bytes, output_bytes; /**< Constants cost nothing to move, and do not count. */
} graft_segment_figures;

/** Of one run of the model. Later versions may add fields. */
typedef struct graft_figures {
    double host_seconds; /**< With every node on the host. */
    double seconds;      /**< With the plan, one segment after another. */
    /** How many of the main region's nodes have a measured time, and how many others take time. */
    size_t measured_count, estimated_count;
    size_t unsized_count; /**< Nodes with a size that only a run tells. It counts as its bound, or as 1. */
    const graft_segment_figures *const *segments; /**< In the plan's order. */
    /** The segments that an earlier partition made in the main region: the call of each, and its figures. */
    const graft_node_id *earlier_calls;
    const graft_segment_figures *const *earlier_segments;
    size_t earlier_count;
} graft_figures;

/** Works out the figures of a plan that has not been applied, in `storage`. `options` are those that it was
 *  made with. If the model's inputs leave sizes open, it fails with GRAFT_ERR_UNSUPPORTED and names them. */
GRAFT_API graft_status graft_plan_figures(const graft_plan *plan, const graft_partition_options *options,
                                          graft_arena *storage, const graft_figures **out_figures,
                                          graft_error *err);

/** graft_plan_suggest, with the seconds that each suggestion is ranked by. With back ends' costs, those are
 *  what the plan would save. With `times` alone, they are what the op's nodes take on the host. With neither,
 *  *out_seconds is NULL. */
GRAFT_API graft_status graft_plan_suggest_timed(const graft_plan *plan,
                                                const graft_partition_options *options, graft_arena *storage,
                                                const graft_suggestion **out_suggestions,
                                                const double **out_seconds, size_t *out_count,
                                                graft_error *err);

typedef struct graft_duration {
    char text[24];
} graft_duration;

/** A time as graft's reports and reasons write it, such as "26.8 us". */
GRAFT_API graft_duration graft_duration_of(double seconds);

#ifdef __cplusplus
}
#endif
#endif
