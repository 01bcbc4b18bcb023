/* Moving cuts to between a model's layers. Those are alike, so stages of equally many stay even, whatever the
 * input's size and however wrong the guesses of the loads are. */
#include "segment/stages/pipeline.h"

/* For equally many layers in each stage, the slowest may seem to take one part in this many longer. */
enum { ROUGHLY = 10 };

/* A layer counts for the stage with its heaviest task, since exporters share its small ones with other
 * layers. One with no load does not count. `heaviest` is by layer and `layers_in` by stage, and both are all
 * zeros. */
static bool has_equal_layers(const graft_pipeline *p, const graft_cuts *cuts, uint32_t *heaviest,
                             uint32_t *layers_in) {
    for (uint32_t task = 1; task < p->count; task++) {
        uint32_t *best = &heaviest[p->layers[task]];
        if (p->tasks[task].load > (*best ? p->tasks[*best].load : 0))
            *best = task;
    }
    for (uint32_t layer = 1; layer < p->count; layer++)
        layers_in[cuts->stage_of[heaviest[layer]]]++;
    for (uint32_t stage = 2; stage <= cuts->count; stage++)
        if (layers_in[stage] != layers_in[1])
            return false;
    return true;
}

/* Bars the places of the given order that lie within a layer. Says whether the cuts go through one. */
static bool bar_layers(const graft_pipeline *p, const graft_cuts *cuts, bool *is_barred) {
    bool cuts_a_layer = false;
    for (uint32_t task = p->count - 1, earliest = p->count; task; task--) {
        is_barred[task] = earliest <= task;
        GRAFT_EACH_LINK (link, p, task)
            if (p->layers[task] && p->layers[link->from] == p->layers[task] &&
                p->tasks[link->from].part == p->tasks[task].part) {
                earliest = GRAFT_MIN(earliest, link->from);
                cuts_a_layer |= cuts->stage_of[link->from] != cuts->stage_of[task];
            }
    }
    return cuts_a_layer;
}

bool graft_keep_layers_whole(const graft_pipeline *pipeline, graft_arena *scratch, graft_cuts *cuts) {
    graft_pipeline whole = *pipeline;
    graft_cuts found = {.slowest = cuts->slowest + cuts->slowest / ROUGHLY, .traffic = GRAFT_ENDLESS};
    uint32_t *order, *heaviest, *layers_in;
    bool *is_barred;
    if (!(whole.is_barred = GRAFT_ZEROED(scratch, is_barred, whole.count)) ||
        !GRAFT_ALLOC(scratch, order, whole.count) || !GRAFT_ZEROED(scratch, heaviest, whole.count) ||
        !GRAFT_ZEROED(scratch, layers_in, whole.stages + 1) ||
        !GRAFT_ZEROED(scratch, found.stage_of, whole.count))
        return false;
    if (!bar_layers(pipeline, cuts, is_barred))
        return true;
    for (uint32_t task = 0; task < whole.count; task++)
        order[task] = task;
    if (!graft_slice_order(&whole, order, false, scratch, &found) ||
        !graft_slice_order(&whole, order, true, scratch, &found))
        return false;
    if (found.count && found.traffic <= cuts->traffic &&
        (found.slowest <= cuts->slowest || has_equal_layers(&whole, &found, heaviest, layers_in)))
        *cuts = found;
    return true;
}
