/* Phase 1: which back ends could take each node, by the node and its edges alone. */
#ifndef GRAFT_SEGMENT_SUPPORT_SUPPORT_H
#define GRAFT_SEGMENT_SUPPORT_SUPPORT_H

#include "analysis/calls.h"
#include "graft/partition.h"
#include "graft/shapes.h"

enum { GRAFT_MAX_PREFIX = 64 };

/* A caller's way to say that one of its callbacks has failed. */
typedef struct graft_checker {
    graft_status (*check)(void *user, graft_error *err);
    void *user;
} graft_checker;

/* The caller's options, checked and in this version's layout. */
typedef struct graft_settings {
    graft_partition_options options;
    graft_backend backends[GRAFT_MAX_BACKENDS];
    graft_checker checkers[GRAFT_MAX_BACKENDS]; /* Kept apart, since wrappers replace a back end's `user`. */
    uint32_t stateful_backends;                 /* One bit each. */
    bool vetoes_ports, gives_texts;             /* Some back end does. */
    bool limits_weights;
    bool has_costs;       /* Some back end has a `cost`. */
    bool has_constraints; /* A strategy's first answer may not be the last. */
    uint32_t assumed_op,
        assumed_backend;  /* This op counts as supported there, to see what that would gain. */
    graft_shapes *shapes; /* Runs only if a limit asks. */
} graft_settings;

/* The back ends' names go into `storage`. */
graft_status graft_read_settings(const graft_partition_options *given, graft_arena *storage,
                                 graft_settings *settings, graft_error *err);

/* One of these follows each call of a callback that returns no status. */
graft_status graft_after_backend(const graft_graph *graph, const graft_settings *settings, size_t backend,
                                 graft_error *err);
graft_status graft_after_option(const graft_graph *graph, const graft_partition_options *options,
                                graft_error *err);

/* The arrays are indexed by node id. */
typedef struct graft_support {
    uint32_t *backends; /* One bit each. */
    uint8_t *reason;    /* A graft_reason, where there are none. */
    uint32_t *text;     /* A back end's own words, in `texts`. NULL if no back end can give any. */
    graft_symbols texts;
    graft_arena *storage;    /* Of the texts. */
    uint32_t *group;         /* Some node of the caller's group that it is in. NULL if there are no groups. */
    uint32_t earlier_calls;  /* How many calls graft has made in this graph. */
    uint32_t *region_traits; /* By region id: the union over its nodes, with the effects of what they run. */
} graft_support;

/* The texts go into `storage`, the rest into `scratch`. */
graft_status graft_find_support(const graft_graph *graph, const graft_call_graph *calls,
                                const graft_settings *settings, graft_arena *storage, graft_arena *scratch,
                                graft_support *support, graft_error *err);

/* For asking about single nodes of a graph that is being edited. Set the first three fields. */
typedef struct graft_node_support {
    const graft_graph *graph;
    const graft_settings *settings;
    graft_arena *storage;
    uint32_t *by_op, op_count;
} graft_node_support;

/* The back ends that take a node that runs no other, by its op and their limits. Pins are left aside. */
graft_status graft_ask_backends(graft_node_support *support, uint32_t node, uint32_t *backends,
                                graft_error *err);

/* Keeps a node on the host, unless it is already kept there for another reason. */
static inline void graft_exclude(graft_support *support, uint32_t node, graft_reason reason) {
    if (!support->reason[node])
        support->reason[node] = (uint8_t)reason;
    support->backends[node] = 0;
}

/* Takes a back end from a node. The first back end's reason, and its words if it has any, are kept. */
bool graft_refuse(graft_support *support, uint32_t node, size_t backend, graft_reason reason,
                  const char *text);

/* Whether the node meets one of a back end's rules for its op, or there are none. */
graft_status graft_meets_op_rules(const graft_graph *graph, const graft_settings *settings, size_t backend,
                                  uint32_t node, bool *meets, graft_error *err);
/* Refuses the nodes that meet none of a back end's rules for their op. */
graft_status graft_apply_op_rules(const graft_graph *graph, const graft_settings *settings, size_t backend,
                                  graft_arena *scratch, graft_support *support, graft_error *err);

/* Refuses the nodes that have a tensor whose shape is not static, or fails if the caller has to fix sizes. */
graft_status graft_require_static_shapes(const graft_graph *graph, const graft_settings *settings,
                                         size_t backend, graft_arena *scratch, graft_support *support,
                                         graft_error *err);

/* Excludes the nodes that a custom gradient goes round. False when out of memory. */
bool graft_exclude_bypassed(const graft_graph *graph, graft_arena *scratch, graft_support *support);

/* Excludes each node of the op `cast` that makes floats of floats that were cast to integers. */
bool graft_exclude_rounding(const graft_graph *graph, uint32_t cast, graft_arena *scratch,
                            graft_support *support);

/* Applies the pins, and fills in `group`. */
graft_status graft_apply_pins_and_groups(const graft_graph *graph, const graft_settings *settings,
                                         graft_arena *scratch, graft_support *support, graft_error *err);

const char *graft_reason_text(graft_reason reason);

#endif
