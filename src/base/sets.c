#include "base/sets.h"

#include "base/keys.h"

/* A node of a hash-consed Patricia trie. Elements come in blocks of 64, and a node covers an aligned range of
 * blocks. */
typedef struct trie_node {
    uint32_t range;     /* Twice its middle, so that the lowest set bit is its length. */
    uint32_t low, high; /* For one block, the halves of its bits. For more, the sets in the two halves. */
} trie_node;

static uint32_t intern(graft_sets *sets, trie_node branch) {
    uint32_t id = GRAFT_INTERN_KEY(sets->arena, &sets->branches, branch);
    sets->failed |= !id;
    return id;
}

static uint32_t length_of(trie_node branch) {
    return branch.range & (0 - branch.range);
}

uint32_t graft_set_of(graft_sets *sets, uint32_t element) {
    uint64_t bits = (uint64_t)1 << element % 64;
    return intern(sets, (trie_node){element / 64 * 2 + 1, (uint32_t)bits, (uint32_t)(bits >> 32)});
}

uint32_t graft_set_merge(graft_sets *sets, uint32_t left, uint32_t right) {
    trie_node wide = GRAFT_KEY_AT(trie_node, &sets->branches, left),
              narrow = GRAFT_KEY_AT(trie_node, &sets->branches, right);
    if (length_of(wide) < length_of(narrow))
        return graft_set_merge(sets, right, left);
    const trie_node before = wide;
    if (wide.range == narrow.range && length_of(wide) == 1) {
        wide.low |= narrow.low;
        wide.high |= narrow.high;
    } else if (wide.range == narrow.range) {
        wide.low = graft_set_union(sets, wide.low, narrow.low);
        wide.high = graft_set_union(sets, wide.high, narrow.high);
    } else if (GRAFT_MAX(wide.range, narrow.range) - GRAFT_MIN(wide.range, narrow.range) < length_of(wide)) {
        uint32_t *half = narrow.range < wide.range ? &wide.low : &wide.high;
        *half = graft_set_union(sets, *half, right);
    } else {
        uint32_t length = 1u << graft_highest_bit(wide.range ^ narrow.range);
        bool in_order = wide.range < narrow.range;
        wide = (trie_node){(wide.range & ~(length - 1)) | length, in_order ? left : right,
                           in_order ? right : left};
    }
    /* Most often one set holds the other. */
    return !memcmp(&wide, &before, sizeof wide)   ? left
           : !memcmp(&wide, &narrow, sizeof wide) ? right
                                                  : intern(sets, wide);
}
