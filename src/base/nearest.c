/* The closest of some names to a mistyped one. */
#include "base/memory.h"
#include "base/text.h"

graft_nearest graft_nearest_to(graft_string wanted) {
    return (graft_nearest){.wanted = wanted, .distance = SIZE_MAX};
}

/* Edit distance, where a change of case costs half as much as any other change, and a swap no more. */
void graft_nearest_offer(graft_nearest *nearest, graft_string candidate) {
    enum { LONGEST = 96, EDIT = 2 };
    graft_string a = nearest->wanted, b = candidate;
    while (a.size && b.size && a.data[0] == b.data[0])
        a = graft_string_from(a, 1), b = graft_string_from(b, 1);
    /* Scoped names differ most at their ends. */
    a = graft_string_from(a, a.size - GRAFT_MIN(a.size, (size_t)LONGEST));
    b = graft_string_from(b, b.size - GRAFT_MIN(b.size, (size_t)LONGEST));
    if (!candidate.size ||
        EDIT * (GRAFT_MAX(a.size, b.size) - GRAFT_MIN(a.size, b.size)) >= nearest->distance)
        return;
    size_t rows[3][LONGEST + 1], *before = rows[0], *row = rows[1], *next = rows[2];
    for (size_t j = 0; j <= b.size; j++)
        row[j] = EDIT * j;
    for (size_t i = 0; i < a.size; i++) {
        size_t least = next[0] = row[0] + EDIT;
        for (size_t j = 0; j < b.size; j++) {
            size_t change =
                graft_lower_case(a.data[i]) == graft_lower_case(b.data[j]) ? a.data[i] != b.data[j] : EDIT;
            size_t cost = GRAFT_MIN(row[j] + change, GRAFT_MIN(next[j], row[j + 1]) + EDIT);
            if (i && j && a.data[i] == b.data[j - 1] && a.data[i - 1] == b.data[j])
                cost = GRAFT_MIN(cost, before[j - 1] + EDIT);
            next[j + 1] = cost;
            least = GRAFT_MIN(least, cost);
        }
        if (least >= nearest->distance)
            return;
        size_t *spent = before;
        before = row;
        row = next;
        next = spent;
    }
    if (row[b.size] < nearest->distance) {
        nearest->distance = row[b.size];
        nearest->best = candidate;
    }
}
