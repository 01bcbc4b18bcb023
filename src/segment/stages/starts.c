#include "segment/stages/starts.h"

graft_starts graft_clear_starts(graft_start *entries, uint32_t count) {
    graft_starts starts = {entries, 1};
    while (starts.width < count)
        starts.width *= 2;
    memset(entries, 0, 2 * sizeof *entries * starts.width);
    return starts;
}

static graft_start sum(graft_start a, graft_start b) {
    return (graft_start){a.load + b.load, a.score + b.score};
}

/* Moves what two halves have in common into the entry above them. */
static void lift(graft_start *entries, size_t above) {
    graft_start *left = &entries[2 * above], *right = left + 1;
    graft_start least = {GRAFT_MIN(left->load, right->load), GRAFT_MIN(left->score, right->score)};
    graft_start less = {-least.load, -least.score};
    *left = sum(*left, less);
    *right = sum(*right, less);
    entries[above] = sum(entries[above], least);
}

void graft_add_to_starts(graft_starts starts, uint32_t first, uint32_t end, graft_start more) {
    graft_start *entries = starts.entries;
    if (first >= end)
        return;
    first += starts.width;
    end += starts.width;
    for (uint32_t low = first, high = end; low < high; low = (low + 1) / 2, high /= 2) {
        if (low % 2)
            entries[low] = sum(entries[low], more);
        if (high % 2)
            entries[high - 1] = sum(entries[high - 1], more);
    }
    for (uint32_t low = first / 2, high = (end - 1) / 2; low; low /= 2, high /= 2) {
        lift(entries, low);
        if (high != low)
            lift(entries, high);
    }
}

/* No start in a range with these least values has a lower value. */
static int64_t bound_of(const graft_start_query *query, graft_start least) {
    return least.load > query->most_load ? INT64_MAX
           : query->by_score             ? least.score
                                         : GRAFT_MAX(least.load, least.score);
}

void graft_find_start(graft_starts starts, graft_start_query *query) {
    struct range {
        graft_start least;
        uint32_t entry, width;
    } stack[34] = {{starts.entries[1], 1, starts.width}};
    for (size_t depth = 1; depth;) {
        struct range range = stack[--depth];
        uint32_t first = range.entry * range.width - starts.width;
        int64_t bound = bound_of(query, range.least);
        if (bound >= query->value || first >= query->end || first + range.width <= query->first)
            continue;
        if (range.width == 1) {
            query->value = bound;
            query->start = first;
            continue;
        }
        struct range halves[2];
        for (uint32_t i = 0, entry = 2 * range.entry; i < 2; i++, entry++)
            halves[i] = (struct range){sum(range.least, starts.entries[entry]), entry, range.width / 2};
        bool right_first = bound_of(query, halves[1].least) < bound_of(query, halves[0].least);
        stack[depth++] = halves[!right_first];
        stack[depth++] = halves[right_first];
    }
}
