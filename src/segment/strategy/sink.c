/* Code sinking, which finishes an assignment: constants move down into the segment of their readers. */
#include "segment/strategy/problem.h"

uint32_t *graft_segment_classes(const graft_problem *problem, const graft_assignment *assignment,
                                graft_arena *scratch) {
    uint32_t *class_of;
    if (!GRAFT_ZEROED(scratch, class_of, assignment->segment_count + 1))
        return NULL;
    for (uint32_t v = 1; v < problem->count; v++)
        if (problem->vertices[v].kind == GRAFT_VERTEX_COMPUTE)
            class_of[assignment->segment_of[v]] = problem->vertices[v].class_id;
    class_of[0] = 0;
    return class_of;
}

bool graft_sink_constants(const graft_problem *problem, const graft_groups *unit_vertices, uint32_t *room,
                          graft_arena *scratch, graft_assignment *assignment) {
    const uint32_t *class_of = graft_segment_classes(problem, assignment, scratch);
    uint32_t *segment_of = assignment->segment_of, constants = 0;
    if (!class_of)
        return false;
    for (uint32_t v = 1; v < problem->count; v++) {
        bool sinks = problem->vertices[v].kind == GRAFT_VERTEX_CONSTANT;
        constants += sinks;
        segment_of[v] = sinks || !class_of[segment_of[v]] ? 0 : segment_of[v];
    }
    if (!constants)
        return true;
    graft_live_range *readers;
    if (!GRAFT_ALLOC(scratch, readers, problem->count))
        return false;
    for (uint32_t v = 0; v < problem->count; v++)
        readers[v] = (graft_live_range){2 * assignment->segment_count + 1};
    /* Readers come first, so a whole chain of constants sinks in one sweep. */
    for (uint32_t v = problem->count - 1; v; v--) {
        uint32_t segment = readers[v].first % 2 ? 0 : readers[v].first / 2,
                 size = room ? graft_count_with_key(unit_vertices, v) : 0;
        if (problem->vertices[v].kind == GRAFT_VERTEX_CONSTANT &&
            graft_may_sink(problem, v, readers[v], class_of[segment]) && (!room || room[segment] >= size)) {
            segment_of[v] = segment;
            if (room)
                room[segment] -= size;
        }
        graft_extend_live_ranges(problem, v, segment_of[v] ? 2 * segment_of[v] : (readers[v].first - 1) | 1,
                                 readers);
    }
    return true;
}
