/* The functions of the built-in passes, which registry.c lists. */
#ifndef GRAFT_PASSES_REGISTRY_H
#define GRAFT_PASSES_REGISTRY_H

#include "graft/passes.h"

typedef graft_status graft_pass_function(graft_graph *graph, graft_pass_context *context, graft_error *err);

graft_pass_function graft_sort_pass, graft_dedupe_control_pass, graft_prune_pass, graft_remove_identity_pass,
    graft_cse_pass, graft_drop_gradients_pass;
graft_pass_function graft_infer_shapes_pass, graft_fold_pass, graft_simplify_pass, graft_lower_pass;
graft_pass_function graft_partition_pass, graft_dedupe_ports_pass;
graft_pass_function graft_inline_pass, graft_calibrate_pass, graft_finish_calibration_pass;
graft_pass_function graft_rewrite_pass, graft_fuse_pass, graft_layout_pass, graft_fix_metadata_pass,
    graft_check_metadata_pass;

#endif
