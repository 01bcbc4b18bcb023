/** Calibration for quantized back ends: tap each segment's inputs, run the model to collect their ranges, and
 *  give the ranges to the segments. See docs/calibration.md. */
#ifndef GRAFT_CALIBRATION_H
#define GRAFT_CALIBRATION_H

#include "graft/partition.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Partitions into portable calls, whatever engines the back ends have, and puts a tap that can be fetched on
 *  each floating-point input of each, weights apart. Segments in loops, branches and functions get none,
 * since their inputs cannot be fetched; `out_untapped`, which may be NULL, counts them. Fails if the model
 * would have no taps. */
GRAFT_API graft_status graft_calibrate(graft_graph *graph, const graft_partition_options *options,
                                       size_t *out_untapped, graft_error *err);

typedef struct graft_tap {
    graft_string name; /**< The tensor to fetch. */
    graft_node_id call;
    uint32_t input; /**< Which of the call's inputs it is on. */
} graft_tap;

/** The taps of a calibration model, in topological order. */
GRAFT_API graft_status graft_calibration_taps(const graft_graph *graph, graft_arena *storage,
                                              const graft_tap **out_taps, size_t *out_count,
                                              graft_error *err);

typedef struct graft_range {
    float min, max;
} graft_range;

typedef struct graft_calibration_options {
    size_t struct_size;
    /** Asked about each tap, in topological order, before anything is changed. */
    graft_status (*range)(void *user, const graft_tap *tap, graft_range *range, graft_error *err);
    void *user;
    /** NULL: the segments stay portable calls. Its `make_attrs` finds the ranges on the call. */
    const graft_engine *engine;
} graft_calibration_options;
#define GRAFT_CALIBRATION_OPTIONS_INIT                                                                       \
    { sizeof(graft_calibration_options) }

/** Removes the taps and stores their ranges as attributes of the segments' nodes. Fails if there are no taps,
 *  or if a range is missing, reversed or not finite. */
GRAFT_API graft_status graft_finish_calibration(graft_graph *graph, const graft_calibration_options *options,
                                                graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
