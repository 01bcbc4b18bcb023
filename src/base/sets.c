#include "base/sets.h"

/* Elements come in blocks of 64. A branch covers an aligned range of blocks, and `a` is twice the middle of
 * that range, so its lowest set bit is the range's length. A branch of one block holds its bits in `b` and
 * `c`; any other holds its two halves there. */

static uint32_t intern(graft_sets *sets, graft_tuple branch) {
    uint32_t id = graft_tuple_intern(sets->arena, &sets->branches, branch);
    sets->failed |= !id;
    return id;
}

static uint32_t length_of(graft_tuple branch) {
    return branch.a & (0 - branch.a);
}

uint32_t graft_set_of(graft_sets *sets, uint32_t element) {
    uint64_t bits = (uint64_t)1 << element % 64;
    return intern(sets, (graft_tuple){element / 64 * 2 + 1, (uint32_t)bits, (uint32_t)(bits >> 32)});
}

uint32_t graft_set_merge(graft_sets *sets, uint32_t left, uint32_t right) {
    graft_tuple wide = sets->branches.list.items[left - 1], narrow = sets->branches.list.items[right - 1];
    if (length_of(wide) < length_of(narrow))
        return graft_set_merge(sets, right, left);
    const graft_tuple before = wide;
    if (wide.a == narrow.a && length_of(wide) == 1) {
        wide.b |= narrow.b;
        wide.c |= narrow.c;
    } else if (wide.a == narrow.a) {
        wide.b = graft_set_union(sets, wide.b, narrow.b);
        wide.c = graft_set_union(sets, wide.c, narrow.c);
    } else if (GRAFT_MAX(wide.a, narrow.a) - GRAFT_MIN(wide.a, narrow.a) < length_of(wide)) {
        uint32_t *half = narrow.a < wide.a ? &wide.b : &wide.c;
        *half = graft_set_union(sets, *half, right);
    } else {
        uint32_t length = 1u << graft_highest_bit(wide.a ^ narrow.a);
        bool in_order = wide.a < narrow.a;
        wide = (graft_tuple){(wide.a & ~(length - 1)) | length, in_order ? left : right,
                             in_order ? right : left};
    }
    /* Most often one set holds the other. */
    return !memcmp(&wide, &before, sizeof wide)   ? left
           : !memcmp(&wide, &narrow, sizeof wide) ? right
                                                  : intern(sets, wide);
}
