#include "base/sort.h"

static void insertion_sort(uint64_t *keys, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t key = keys[i];
        size_t at = i;
        for (; at && keys[at - 1] > key; at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
}

void graft_sort_keys(uint64_t *keys, size_t count, uint64_t *spare) {
    if (count <= 48) {
        insertion_sort(keys, count);
        return;
    }
    uint64_t varying = 0, *from = keys, *to = spare;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= keys[i] ^ keys[0];
        sorted &= keys[i - 1] <= keys[i];
    }
    for (unsigned shift = 0; shift < 64 && !sorted; shift += 8) {
        if (!(varying >> shift & 0xff))
            continue;
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i] >> shift & 0xff) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[from[i] >> shift & 0xff]++] = from[i];
        uint64_t *filled = to;
        to = from;
        from = filled;
    }
    if (from != keys)
        memcpy(keys, from, count * sizeof *keys);
}

bool graft_group_by(graft_arena *arena, const uint32_t *keys, uint32_t count, uint32_t key_count,
                    graft_groups *groups) {
    graft_buckets buckets;
    if (!graft_buckets_init(arena, key_count, &buckets))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (keys[i] < key_count)
            graft_buckets_count(buckets, keys[i], 1);
    if (!GRAFT_ALLOC(arena, groups->items, graft_buckets_sum(buckets)))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (keys[i] < key_count)
            groups->items[graft_buckets_place(buckets, keys[i])] = i;
    groups->first = buckets.first;
    return true;
}
