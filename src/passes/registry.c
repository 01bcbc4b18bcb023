#include "passes/registry.h"

#include "base/memory.h"
#include "segment/options.h"

static const graft_pass passes[] = {
    {"sort", "store producers before their readers", NULL, graft_sort_pass},
    {"dedupe-control", "drop control edges that repeat or are implied", NULL, graft_dedupe_control_pass},
    {"prune", "remove the nodes and functions that no output or effect needs", NULL, graft_prune_pass},
    {"remove-identity", "go round identities that serve no purpose", NULL, graft_remove_identity_pass},
    {"cse", "merge pure nodes and constants that are equal", NULL, graft_cse_pass},
    {"drop-gradients", "forget the custom gradients of a model that will not be trained", NULL,
     graft_drop_gradients_pass},
    {"infer-shapes", "write the shape of every tensor into the model", NULL, graft_infer_shapes_pass},
    {"fold", "compute what follows from constants and known sizes", "exact", graft_fold_pass},
    {"simplify", "fold, rewrite and clean up until nothing changes", "exact, skip, ops, except, backend",
     graft_simplify_pass},
    {"lower", "rewrite ops into those that the back ends have",
     "ops, except, backend, name, pin, group, split-quantized, exact", graft_lower_pass},
    {"partition", "replace the fewest segments of supported nodes by calls", GRAFT_PARTITION_OPTION_NAMES,
     graft_partition_pass},
    {"dedupe-ports", "collapse the repeated inputs and outputs of calls", NULL, graft_dedupe_ports_pass},
    {"inline", "expand graft's segments, or all calls that can safely be expanded", "all", graft_inline_pass},
    {"calibrate", "partition, and put a tap on each input of each segment", GRAFT_PARTITION_OPTION_NAMES,
     graft_calibrate_pass},
    {"finish-calibration", "remove the taps, and give their ranges to the segments", "min, max, engine",
     graft_finish_calibration_pass},
    {"rewrite", "apply pattern rules until none matches",
     "rules, text, preset, limit, expect, device, split-quantized", graft_rewrite_pass},
    {"fuse", "merge nodes into the fused ops that the runtime has (device=cpu: those for the CPU too)",
     "device, expect, split-quantized", graft_fuse_pass},
    {"layout", "move ops to their twins in a back end's layout, as a preset or a table directs",
     "preset, table, text, convert, split-quantized", graft_layout_pass},
    {"fix-metadata", "rewire metadata inputs that were left on a dummy", "preset, table, text",
     graft_fix_metadata_pass},
    {"check-metadata", "fail unless data and metadata edges pair up", "preset, table, text",
     graft_check_metadata_pass},
};

const graft_pass *graft_builtin_pass(size_t index) {
    return index < GRAFT_COUNT(passes) ? &passes[index] : NULL;
}
