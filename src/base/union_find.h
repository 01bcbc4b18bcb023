/* Sets that only ever merge, as an array of parents. */
#ifndef GRAFT_BASE_UNION_FIND_H
#define GRAFT_BASE_UNION_FIND_H

#include "base/memory.h"

/* The root of an item's set, where `parent` leads to it. */
static inline uint32_t graft_find_root(uint32_t *parent, uint32_t item) {
    while (parent[item] != item)
        item = parent[item] = parent[parent[item]];
    return item;
}

/* Makes one set of two, whose root is the smaller. An item whose parent is 0 is in none so far. */
static inline void graft_unite(uint32_t *parent, uint32_t a, uint32_t b) {
    a = parent[a] ? graft_find_root(parent, a) : a;
    b = parent[b] ? graft_find_root(parent, b) : b;
    parent[a] = parent[b] = GRAFT_MIN(a, b);
}

#endif
