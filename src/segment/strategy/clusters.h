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

/* A cluster's place in a tree of paths, and a count of what on the way there could not be in one segment. */
typedef struct graft_lineage {
    uint32_t first, size, fences, class_id;
} graft_lineage;

/* One end of a search. */
typedef struct graft_front {
    const graft_groups *edges;
    uint32_t *found, count, done; /* A queue, which starts with the end itself. */
    uint32_t part, at, end;       /* The edges of found[done] that are being tried. */
} graft_front;

typedef struct graft_clusters {
    const graft_problem *problem;
    const uint32_t *cluster_of; /* By vertex, as they were at first. */
    uint32_t count;
    graft_vertex *kinds; /* What each is like as a whole. */
    uint32_t *parent;
    graft_groups sources, targets; /* The edges as they were at first, each once. */
    graft_cluster *all;
    graft_lineage *lineage;
    graft_front fronts[2];
    uint32_t search, last_split;
} graft_clusters;

/* Sets up all but the first four fields. Clusters are numbered from 1 in topological order, and constants are
 * in none. */
bool graft_clusters_init(graft_clusters *clusters, graft_arena *scratch);

typedef enum graft_merge {
    GRAFT_MERGED,
    GRAFT_NOT_YET, /* Other merges may clear the way. */
    GRAFT_NEVER
} graft_merge;

/* Merges the clusters that these two are now part of, if their kinds allow it and it closes no cycle. */
graft_merge graft_try_merge(graft_clusters *clusters, uint32_t a, uint32_t b);

/* Undoes the merges that made one cluster of these, which ascend. Their kinds are left to the caller. */
void graft_split_cluster(graft_clusters *clusters, const uint32_t *parts, uint32_t count);

/* One segment for each cluster that has a member, and if `chosen` is given, is set there. */
bool graft_assign_clusters(graft_clusters *clusters, const bool *chosen, graft_arena *scratch,
                           graft_assignment *assignment);

#endif
