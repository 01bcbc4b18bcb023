/* Plans in bytes and seconds. See docs/cost.md. */
#ifndef GRAFT_FRONTEND_FIGURES_H
#define GRAFT_FRONTEND_FIGURES_H

#include "../job.h"

/* Whether the back ends say what they cost, and the plan is the fastest that was found. */
static inline bool front_goes_by_savings(const graft_partition_options *options) {
    return options->backends[0].cost && !options->stages;
}

/* *figures is NULL unless an option asks for them, or `even_unasked` is set and the model's sizes are fixed.
 */
graft_status front_find_figures(front_job *job, const graft_plan *plan,
                                const graft_partition_options *options, bool even_unasked,
                                const graft_figures **figures);
/* Whether an input of a segment is a constant. */
bool front_is_weight(front_job *job, graft_port port);
/* How many of a segment's inputs are no weights. */
size_t front_count_activations(front_job *job, const graft_segment *segment);
/* Whether an option asks for figures. */
bool front_asks_for_figures(const graft_partition_options *options);
/* The figures of the first `rows` segments, the tensors that they hand on, and the whole. */
void front_describe_figures(front_job *job, const graft_plan *plan, const graft_partition_options *options,
                            const graft_figures *figures, size_t rows, front_buffer *text);
/* The time of the whole, and whether times are estimated or measured. */
void front_describe_whole(const graft_plan *plan, const graft_partition_options *options,
                          const graft_figures *figures, front_buffer *text);
json_t *front_json_figures(const graft_figures *figures);
json_t *front_json_segment_figures(const graft_segment_figures *figures);
/* The name, type, shape and bytes of each that is no weight. */
json_t *front_json_boundary(front_job *job, const graft_port *ports, size_t count);

#endif
