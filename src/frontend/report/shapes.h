/* Shapes as the command shows them. */
#ifndef GRAFT_FRONTEND_SHAPES_H
#define GRAFT_FRONTEND_SHAPES_H

#include "../job.h"

/* ---- shapes.c ---- */

/* The analysis of the first model, which lasts for the job. */
graft_status front_shapes(front_job *job, graft_shapes **shapes);
/* What is known of a port of the first model, in the job's storage. */
graft_status front_infer(front_job *job, graft_port port, graft_inferred *inferred);
/* The same for a command that also takes broken models, which have no analysis. */
bool front_try_to_infer(front_job *job, graft_port port, graft_inferred *inferred);
/* As "(batch, 3, ?)"; empty if the rank is unknown. With `numbered`, sizes with no name are told apart. */
const char *front_shape_text(front_job *job, const graft_inferred *inferred, bool numbered);
/* Numbers, texts, and null for what is unknown or, unless `numbered`, has no name. */
json_t *front_json_sizes(front_job *job, const graft_size *sizes, int64_t count, bool numbered);
/* -1 unless its type and shape are known. */
int64_t front_bytes_of(const graft_inferred *inferred);
/* `type`, `shape` and, if that is static, `bytes`. */
json_t *front_json_tensor(front_job *job, const graft_inferred *inferred, bool numbered);

/* ---- shape_hints.c ---- */

typedef struct front_shape_hints {
    size_t node_count;    /* Those that unknown shapes kept out. */
    const char **options; /* Such as "--dim batch=N": the open sizes that those shapes come from. */
    size_t option_count;
} front_shape_hints;

/* It runs the analysis only if there are such nodes. */
graft_status front_find_shape_hints(front_job *job, const graft_plan *plan, front_shape_hints *hints);

/* ---- shape_list.c: info --shapes ---- */

graft_status front_print_shapes(front_job *job);
graft_status front_add_shapes(front_job *job, json_t *object);

#endif
