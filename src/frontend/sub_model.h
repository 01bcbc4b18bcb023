/* What extract and split share. */
#ifndef GRAFT_FRONTEND_SUB_MODEL_H
#define GRAFT_FRONTEND_SUB_MODEL_H

#include "freezing.h"

extern const graft_option front_type_options[];

/* The library's `more_untyped`. */
void front_name_untyped(void *job, graft_string tensor);
/* Reads --inputs, --outputs and --types. */
graft_status front_sub_model_options(front_job *job, graft_extract_options *options);
/* Makes a MetaGraph or a SavedModel a bare graph with these inputs and outputs, or else with those of its
 * signatures. If they need its variables, it freezes them and sets *frozen. */
graft_status front_unwrap(front_job *job, graft_extract_options options, bool any_size,
                          graft_frozen **frozen);

/* The values of a model's interface whose rank it does not state. */
typedef struct front_shapeless {
    size_t count;
    graft_string names[8];
} front_shapeless;

graft_status front_find_shapeless(front_job *job, const graft_graph *graph, front_shapeless *found,
                                  graft_error *err);
void front_note_shapeless(front_job *job, const front_shapeless *found);

#endif
