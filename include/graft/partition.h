/** Cutting a graph into the fewest segments that back ends can take. Planning changes nothing; applying a
 *  plan replaces each segment by one call. See docs/partition.md. */
#ifndef GRAFT_PARTITION_H
#define GRAFT_PARTITION_H

#include "graft/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { GRAFT_MAX_BACKENDS = 32 };

typedef enum graft_strategy {
    GRAFT_FEWEST = 0, /**< The fewest segments, placed for small boundaries. They need not be connected. */
    GRAFT_CONNECTED,  /**< Each is connected by data edges, and no two neighbours could merge. */
    GRAFT_SELECTOR    /**< Each back end's `selector` grows them. */
} graft_strategy;

/** A node's exact name overrules a module's, an inner module's an outer one's, and any of them a glob. A pin
 * that matches nothing is GRAFT_ERR_NOT_FOUND. */
typedef struct graft_pin {
    const char *nodes;   /**< A name as graft_node_label gives it, a source module's path, or a glob. */
    const char *backend; /**< The only one that may take them. NULL or "host": none. */
} graft_pin;

/** Nodes that are all in one segment, or all on the host. */
typedef struct graft_group {
    const char *const *nodes; /**< Names or globs. */
    size_t count;
} graft_group;

typedef enum graft_balance { GRAFT_BALANCE_TIME = 0, GRAFT_BALANCE_WEIGHTS } graft_balance;

typedef struct graft_cost_phases graft_cost_phases;
/** The code that plans by bytes and time. Only a program that calls this links it. See docs/cost.md. */
GRAFT_API const graft_cost_phases *graft_cost_model(void);

typedef struct graft_partition_options {
    size_t struct_size;
    const graft_backend *backends; /**< In priority order: a node goes to the first that supports it. */
    size_t backend_count;
    size_t min_size; /**< Smaller segments are dropped. Constants, identities and no-ops do not count. */
    graft_strategy strategy;
    size_t max_size;           /**< Larger segments are split. Every node counts. 0: no limit. */
    uint64_t max_weight_bytes; /**< The same, for the constants that a segment holds or reads. */
    /** Only this many are kept, those with the most benefit. Calls that graft made earlier count too. */
    size_t max_segments;
    const graft_pin *pins;
    size_t pin_count;
    const graft_group *groups;
    size_t group_count;
    bool split_quantized; /**< Do not keep an op together with its dequantize and quantize nodes. */
    bool explain;         /**< Keep what graft_plan_proof and graft_plan_why need. */
    /** Nodes with the same key, other than 0, form a group. */
    uint64_t (*group_of)(void *user, const graft_graph *graph, graft_node_id node);
    /** Nodes with different keys, such as batch sizes, never share a segment. Constants are exempt. */
    uint64_t (*class_of)(void *user, const graft_graph *graph, graft_node_id node);
    /** What a segment is worth, for `max_segments`. NULL: its size, as `min_size` counts it. */
    double (*benefit)(void *user, const graft_graph *graph, const graft_segment *segment);
    void *user;
    /** Of calls and functions, before their number; at most 64 bytes. NULL: "graft_segment_". */
    const char *name_prefix;
    /** How many ops graft_plan_suggest tries, each in every back end. 0: as many as are quick to try. */
    size_t suggestions;
    /** graft_cost_model(), which the options below and a back end's `cost` and `max_activation_bytes` need.
     */
    const graft_cost_phases *cost_model;
    const graft_node_time *times; /**< They replace the estimates of the nodes that they name. */
    size_t time_count;
    double
        link; /**< Bytes a second between stages, or to a device, in place of each back end's. 0: theirs. */
    size_t stages;         /**< Cuts the main graph into exactly this many pipeline stages. 0: none. */
    graft_balance balance; /**< What the stages even out. */
    uint64_t max_activation_bytes; /**< Limits a segment's peak of live tensors. 0: no limit. */
    /** Asked after each call of `group_of`, `class_of` and `benefit`, as a back end's `check` is. */
    graft_status (*check)(void *user, graft_error *err);
    /** The plan is for graft_split, whose segments become models and not calls. None then ends at a value
     *  that a model cannot take, such as a tensor list, and no node stays out for the sake of a gradient. */
    bool standalone;
} graft_partition_options;
#define GRAFT_PARTITION_OPTIONS_INIT                                                                         \
    { sizeof(graft_partition_options) }

typedef struct graft_option {
    const char *name;
    const char *value; /**< What help calls its value, such as "N" or "LIST". NULL for a flag. */
    const char *help;  /**< One line. */
} graft_option;

/** The options of `graft partition` that steer the plan, by index from 0; NULL past the last. */
GRAFT_API const graft_option *graft_partition_option(size_t index);

/** Reads the options of the `partition` pass from their text, into `storage`, with one back end. `text_of`
 *  gives NULL for one that is not set. */
GRAFT_API graft_status graft_partition_options_parse(const char *(*text_of)(void *user, const char *name),
                                                     void *user, graft_arena *storage,
                                                     graft_partition_options *out_options, graft_error *err);

typedef enum graft_reason {
    GRAFT_REASON_UNSUPPORTED = 1,
    GRAFT_REASON_UNSUPPORTED_BODY,
    GRAFT_REASON_INPUT,
    GRAFT_REASON_READS_FEED,
    GRAFT_REASON_UNKNOWN_OP,
    GRAFT_REASON_UNKNOWN_TYPE,
    GRAFT_REASON_STATEFUL,
    GRAFT_REASON_REF,
    GRAFT_REASON_HANDLE,
    GRAFT_REASON_CONTROL_FLOW,
    GRAFT_REASON_TANGLED_LOOP,
    GRAFT_REASON_IMMOVABLE,
    GRAFT_REASON_HELD,
    GRAFT_REASON_ALREADY_DONE,
    GRAFT_REASON_NOT_NEEDED,
    GRAFT_REASON_CONSTANT,
    GRAFT_REASON_COPIED,
    GRAFT_REASON_TRIVIAL,
    GRAFT_REASON_TOO_SMALL,
    GRAFT_REASON_TOO_LARGE,
    GRAFT_REASON_LIMIT, /**< It fails the back end's rules for its op. */
    GRAFT_REASON_PINNED,
    GRAFT_REASON_GROUP,
    GRAFT_REASON_GROUP_CYCLE,
    GRAFT_REASON_INPUT_VETO,
    GRAFT_REASON_OUTPUT_VETO,
    GRAFT_REASON_SEGMENT_VETO,
    GRAFT_REASON_NOT_SELECTED,
    GRAFT_REASON_NOT_BEST,
    GRAFT_REASON_ANNOTATED,
    GRAFT_REASON_BYPASSED,
    GRAFT_REASON_UNKNOWN_SHAPE, /**< A rule for its op goes by a shape that is not known. */
    GRAFT_REASON_ROUNDING,
    GRAFT_REASON_SLOWER /**< By the back ends' costs, the whole is faster with it on the host. */
} graft_reason;

typedef struct graft_left_out {
    graft_node_id node;
    graft_reason reason;
    const char *text; /**< The reason in words; the back end's own if it gave any. */
} graft_left_out;

typedef struct graft_plan graft_plan;

/** Gives each reader of a dequantize node its own, so that every quantized op forms a unit, and cuts fall on
 *  quantized tensors. graft_partition and the passes do this unless `split_quantized` is set. Planning
 * changes nothing, so call it before graft_plan_create. */
GRAFT_API graft_status graft_separate_quantized(graft_graph *graph, graft_error *err);

/** The plan borrows the graph. `*out_plan` is NULL after a failure. */
GRAFT_API graft_status graft_plan_create(const graft_graph *graph, const graft_partition_options *options,
                                         graft_plan **out_plan, graft_error *err);
/** Plans as graft_partition does, after the edits that make for better cuts: it separates quantized units,
 * and gives pipeline stages their own copies of cheap values that they share. A failure changes nothing. */
GRAFT_API graft_status graft_prepare_and_plan(graft_graph *graph, const graft_partition_options *options,
                                              graft_plan **out_plan, graft_error *err);
/** Accepts NULL. It may be called after the graph is destroyed. */
GRAFT_API void graft_plan_destroy(graft_plan *plan);

/** Segments are numbered region by region, in execution order. */
GRAFT_API size_t graft_plan_segment_count(const graft_plan *plan);
/** NULL past the last. Borrowed from the plan, like everything in it. */
GRAFT_API const graft_segment *graft_plan_segment(const graft_plan *plan, size_t index);

GRAFT_API size_t graft_plan_left_out_count(const graft_plan *plan);
GRAFT_API const graft_left_out *graft_plan_left_out(const graft_plan *plan, size_t index);

/** No plan that takes every eligible node has fewer segments. Limits such as `min_size` drop nodes, and so
 *  can go below it. */
GRAFT_API size_t graft_plan_lower_bound(const graft_plan *plan);

typedef struct graft_path_step {
    graft_node_id node;
    bool separates; /**< No segment can hold both this node and the one before it on the path. */
} graft_path_step;

/** One region's share of the lower bound. */
typedef struct graft_proof {
    graft_region_id region;
    size_t runs;    /**< How many separate runs of eligible nodes lie on `path`. */
    size_t classes; /**< How many kinds of node must stay apart. The bound is the larger of the two. */
    const graft_path_step *path;
    size_t path_length;
} graft_proof;

/** One for each region with eligible nodes, if `explain` was set. NULL past the last. */
GRAFT_API const graft_proof *graft_plan_proof(const graft_plan *plan, size_t index);

typedef struct graft_why {
    bool together;
    const char *text; /**< What keeps them apart. */
    /** If that is a path. A hop is an edge, the order of two effects, or a jump within one segment. */
    const graft_node_id *path;
    size_t path_length;
    graft_node_id obstacle; /**< The node that the text speaks of, if any. */
} graft_why;

/** Why two nodes are not in one segment; a region's arguments stand for its inputs. The plan must have been
 *  made with `explain`, and not applied. */
GRAFT_API graft_status graft_plan_why(const graft_plan *plan, graft_node_id first, graft_node_id second,
                                      graft_arena *storage, graft_why *out_why, graft_error *err);

typedef struct graft_suggestion {
    graft_string op;
    size_t backend;       /**< The index of the one in which it helps most, of those tried. */
    size_t node_count;    /**< How many of its nodes are left out as unsupported. */
    size_t segment_count; /**< Of the plan with this op supported in full. */
} graft_suggestion;

enum { GRAFT_MAX_SUGGESTIONS = 64 }; /**< Unless `suggestions` is set. */

/** What to implement next: unsupported ops of a plan that has not been applied, those that leave the fewest
 *  segments first. It plans again for each op and back end, with `options`. Ops that cut the paths of the
 *  proofs most often are tried first, then frequent ones. Unless `suggestions` is set, it stops after about
 *  twice the plan's work, or for a small graph, some 20 ms' worth. The result does not depend on a clock. */
GRAFT_API graft_status graft_plan_suggest(const graft_plan *plan, const graft_partition_options *options,
                                          graft_arena *storage, const graft_suggestion **out_suggestions,
                                          size_t *out_count, graft_error *err);

/** Replaces each segment that is still there by a call. Fails if the graph has been changed, other than by
 *  this plan, since it was made. */
GRAFT_API graft_status graft_plan_apply(graft_plan *plan, graft_graph *graph, graft_error *err);
/** The same for one segment. In whatever order all are applied, the graph ends up the same. */
GRAFT_API graft_status graft_plan_apply_segment(graft_plan *plan, graft_graph *graph, size_t index,
                                                graft_error *err);

/** As graft_plan_apply, but it keeps no record for undoing, which saves time and a third of the memory. After
 *  a failure, the graph and the plan can only be destroyed. Not for use inside a transaction or a pass. */
GRAFT_API graft_status graft_plan_apply_without_undo(graft_plan *plan, graft_graph *graph, graft_error *err);

/** graft_prepare_and_plan, and then graft_plan_apply. */
GRAFT_API graft_status graft_partition(graft_graph *graph, const graft_partition_options *options,
                                       graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
