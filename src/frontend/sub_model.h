/* What extract and split share. */
#ifndef GRAFT_CLI_SUB_MODEL_H
#define GRAFT_CLI_SUB_MODEL_H

#include "cli.h"

extern const cli_option cli_type_options[];

/* The library's `more_untyped`. It does not use `user`. */
void cli_name_untyped(void *user, graft_string tensor);
/* Reads --inputs, --outputs and --types. */
graft_status cli_sub_model_options(cli_job *job, graft_extract_options *options);
/* Makes a MetaGraph or a SavedModel a bare graph with these inputs and outputs, or else with those of its
 * signatures. Fails if they need its variables. */
graft_status cli_unwrap(cli_job *job, graft_extract_options options);

/* The values of a model's interface whose rank it does not state. */
typedef struct cli_shapeless {
    size_t count;
    graft_string names[8];
} cli_shapeless;

graft_status cli_find_shapeless(cli_job *job, const graft_graph *graph, cli_shapeless *found,
                                graft_error *err);
void cli_note_shapeless(cli_job *job, const cli_shapeless *found);

#endif
