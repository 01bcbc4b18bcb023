/* What holds between the planner's phases. Only assertions call these, so a release build links none. */
#include "segment/strategy/problem.h"

bool graft_problem_is_valid(const graft_problem *problem) {
    for (uint32_t v = 1; v < problem->count; v++) {
        GRAFT_EACH_LINK (link, problem, v) {
            if (link->from >= v)
                return false;
            if (link->value && (link->value < problem->first_value[link->from] ||
                                link->value >= problem->first_value[link->from + 1]))
                return false;
        }
    }
    return true;
}

bool graft_assignment_is_valid(const graft_problem *problem, const graft_assignment *assignment) {
    for (uint32_t v = 1; v < problem->count; v++) {
        uint32_t segment = assignment->segment_of[v];
        if (!segment)
            continue;
        if (segment > assignment->segment_count || problem->vertices[v].kind == GRAFT_VERTEX_HOST)
            return false;
        GRAFT_EACH_LINK (link, problem, v)
            if (assignment->segment_of[link->from] > segment)
                return false;
    }
    return true;
}
