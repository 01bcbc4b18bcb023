/* Linear-time ordering of numbers. */
#ifndef GRAFT_BASE_SORT_H
#define GRAFT_BASE_SORT_H

#include "base/memory.h"

/* Sorts ascending. `spare` has room for `count` keys. */
void graft_sort_keys(uint64_t *keys, size_t count, uint64_t *spare);

/* The items with key k are items[first[k]] up to items[first[k + 1]], ascending. */
typedef struct graft_groups {
    uint32_t *first, *items;
} graft_groups;

static inline uint32_t graft_count_with_key(const graft_groups *groups, uint32_t key) {
    return groups->first[key + 1] - groups->first[key];
}

/* The steps of a counting sort, for items that are not in an array of keys: count each item, sum, and then
 * ask for each item's place. After that, `first` is as in graft_groups. */
typedef struct graft_buckets {
    uint32_t *first;
    uint32_t key_count;
} graft_buckets;

static inline bool graft_buckets_init(graft_arena *arena, uint32_t key_count, graft_buckets *buckets) {
    buckets->key_count = key_count;
    return GRAFT_ZEROED(arena, buckets->first, (size_t)key_count + 2) != NULL;
}

/* Returns the key's count so far. It is kept two places up, so that placing leaves each start in its own
 * place. */
static inline uint32_t graft_buckets_count(graft_buckets buckets, uint32_t key, uint32_t items) {
    return buckets.first[key + 2] += items;
}

/* Returns how many items there are. */
static inline uint32_t graft_buckets_sum(graft_buckets buckets) {
    uint32_t sum = 0;
    for (uint32_t key = 0; key < buckets.key_count; key++)
        buckets.first[key + 2] = sum += buckets.first[key + 2];
    return sum;
}

static inline uint32_t graft_buckets_place(graft_buckets buckets, uint32_t key) {
    return buckets.first[key + 1]++;
}

/* Groups the numbers below `count` by `keys`, leaving out those whose key is not below `key_count`. */
bool graft_group_by(graft_arena *arena, const uint32_t *keys, uint32_t count, uint32_t key_count,
                    graft_groups *groups);

#endif
