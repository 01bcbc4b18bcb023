/* The places at which a stage could start, while its end moves along an order. It is a segment tree: adding
 * to a range takes logarithmic time, and so, as a rule, does finding the best start by branch and bound. */
#ifndef GRAFT_SEGMENT_STAGES_STARTS_H
#define GRAFT_SEGMENT_STAGES_STARTS_H

#include "segment/stages/pipeline.h"

typedef struct graft_start {
    int64_t load;  /* Of the stage from here to the end. */
    int64_t score; /* Of the stages before it, and in a search by traffic, of this one too. */
} graft_start;

/* Entry 1 is the root, 2i and 2i + 1 are the halves of entry i, and start s is entry `width` + s. Each holds
 * the least values in its range, less those of the entry above it. */
typedef struct graft_starts {
    graft_start *entries;
    uint32_t width; /* A power of two. */
} graft_starts;

/* A tree of zeros, in `entries`, which has room for four times `count`. */
graft_starts graft_clear_starts(graft_start *entries, uint32_t count);

/* Adds to the starts from `first` to before `end`. */
void graft_add_to_starts(graft_starts starts, uint32_t first, uint32_t end, graft_start more);

typedef struct graft_start_query {
    uint32_t first, end;
    int64_t most_load;
    bool by_score; /* Otherwise a start's value is the greater of its load and its score. */
    int64_t value; /* Only a lower one is found, which then replaces it. */
    uint32_t start;
} graft_start_query;

void graft_find_start(graft_starts starts, graft_start_query *query);

#endif
