/* An acyclic graph whose vertices, called clusters, can be merged so long as that closes no cycle. */
#ifndef GRAFT_SEGMENT_STRATEGY_CLUSTERS_H
#define GRAFT_SEGMENT_STRATEGY_CLUSTERS_H

#include "segment/strategy/problem.h"

/* On an entry of `sources`: a value passes along that edge. */
#define GRAFT_DATA_BIT 0x80000000u

typedef struct graft_cluster {
    uint64_t label;                    /* Ascends along the list, which is in topological order. */
    uint32_t previous, next;           /* Cluster 0 closes the list. */
    uint32_t next_part;                /* A ring of those that have been merged. */
    uint32_t seen;                     /* The last search that came here. */
    uint32_t reached_from, reached_in; /* A search found a longer way from there to here. */
} graft_cluster;

/* Why a cluster last failed to merge with `other`: a path between them leads through `third`. */
typedef struct graft_obstacle {
    uint32_t other, third, found_in;
} graft_obstacle;

/* A cluster's interval in a preorder numbering of a spanning tree, which answers "is this an ancestor?" at
 * once. `barriers` and `class_id` describe the tree's path down to the cluster. */
typedef struct graft_tree_label {
    uint32_t first, size, barriers, class_id;
} graft_tree_label;

/* One side of a bidirectional breadth-first search. */
typedef struct graft_frontier {
    const graft_groups *edges;
    uint32_t *found, count, done; /* A queue, which starts with the end itself. */
    uint32_t part, at, end;       /* The edges of found[done] that are being tried. */
} graft_frontier;

typedef struct graft_clusters {
    const graft_problem *problem;
    const uint32_t *cluster_of; /* By vertex, as they were at first. */
    uint32_t count;
    graft_vertex *summaries;       /* The kind and class of each as a whole. */
    uint32_t *parent;              /* Union-find. */
    graft_groups sources, targets; /* The edges as they were at first, each once. */
    graft_cluster *all;
    graft_tree_label *tree;
    graft_obstacle *obstacles;
    graft_frontier frontiers[2];
    uint32_t search, last_split; /* Searches are numbered, so that marks need no clearing. */
    uint64_t *sort_keys;         /* Room for two for each cluster. */
} graft_clusters;

/* Sets up all but the first four fields. Clusters are numbered from 1 in topological order, and constants are
 * in none. */
bool graft_clusters_init(graft_clusters *clusters, graft_arena *scratch);

typedef enum graft_merge {
    GRAFT_MERGED,
    GRAFT_NOT_YET, /* Other merges may clear the way. */
    GRAFT_NEVER
} graft_merge;

/* Merges the clusters that these two are now part of, if their classes allow it and it closes no cycle. */
graft_merge graft_try_merge(graft_clusters *clusters, uint32_t a, uint32_t b);

/* Undoes the merges that made one cluster of these, which ascend. Their summaries are left to the caller. */
void graft_split_cluster(graft_clusters *clusters, const uint32_t *parts, uint32_t count);

/* One segment for each cluster that has a compute vertex. `chosen`, by cluster, may narrow that, or be
 * NULL. */
bool graft_assign_clusters(graft_clusters *clusters, const bool *chosen, graft_arena *scratch,
                           graft_assignment *assignment);

#endif
