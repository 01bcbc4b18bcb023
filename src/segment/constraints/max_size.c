/* Maximum sizes, by next-fit bin packing. A segment is cut into pieces that follow each other in topological
 * order, which cannot close a cycle. Each vertex brings along the constants that it reads. */
#include "segment/constraints/size.h"
#include "segment/planner.h"

typedef struct splitter {
    graft_round *round;
    const uint64_t *bytes;
    graft_set_size most;
    uint32_t *counted_in, *stack; /* By unit: the last visit that counted this constant. */
    uint32_t visit;
    graft_assignment pieces;
} splitter;

GRAFT_INLINE graft_set_size size_of(const splitter *s, uint32_t unit) {
    const graft_groups *units = &s->round->unit_vertices;
    return graft_size_of(s->round->vertices, s->bytes, units->items + units->first[unit],
                         graft_count_with_key(units, unit));
}

/* The unit, and the constants upstream of it that this visit has not counted yet. The walk ends once they are
 * too heavy for any piece, since every unit may read a long chain of them. */
GRAFT_INLINE graft_set_size added_size(splitter *s, uint32_t root) {
    const graft_round *round = s->round;
    const uint32_t *segment_of = round->assignment.segment_of;
    graft_set_size sum = {.weight_bytes = size_of(s, root).weight_bytes};
    uint32_t depth = 0;
    for (s->stack[depth++] = root; depth && sum.weight_bytes <= s->most.weight_bytes;) {
        uint32_t unit = s->stack[--depth];
        sum.nodes += segment_of[unit] == segment_of[root] ? size_of(s, unit).nodes : 0;
        GRAFT_EACH_LINK (link, &round->problem, unit)
            if (link->value && round->problem.vertices[link->from].constant &&
                s->counted_in[link->from] != s->visit &&
                (s->bytes || segment_of[link->from] == segment_of[root])) {
                s->counted_in[s->stack[depth++] = link->from] = s->visit;
                sum.weight_bytes += size_of(s, link->from).weight_bytes;
            }
    }
    return sum;
}

static void split_segment(splitter *s, const uint32_t *units, uint32_t count) {
    const graft_round *round = s->round;
    uint64_t total = 0, most_nodes = s->most.nodes;
    for (uint32_t i = 0; i < count; i++)
        total += size_of(s, units[i]).nodes;
    /* Even pieces, so that the last is not lost to the minimum size. */
    if (total > most_nodes && round->planner->settings.options.min_size > 1) {
        uint64_t pieces = (total + most_nodes - 1) / most_nodes;
        most_nodes = GRAFT_MAX((total + pieces - 1) / pieces, round->planner->settings.options.min_size);
    }
    graft_set_size held = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (round->problem.vertices[units[i]].kind == GRAFT_VERTEX_CONSTANT)
            continue;
        graft_set_size more = held.nodes ? added_size(s, units[i]) : held;
        if (!held.nodes || held.nodes + more.nodes > most_nodes ||
            held.weight_bytes + more.weight_bytes > s->most.weight_bytes) {
            s->visit++;
            held = (graft_set_size){0};
            more = added_size(s, units[i]);
            if (size_of(s, units[i]).nodes > s->most.nodes || more.weight_bytes > s->most.weight_bytes)
                continue;
            s->pieces.segment_count++;
        }
        held = graft_add_sizes(held, more);
        s->pieces.segment_of[units[i]] = s->pieces.segment_count;
    }
}

/* A piece of a connected segment need not be connected. */
static bool reconnect(graft_round *round, graft_assignment *pieces) {
    graft_problem rest = round->problem;
    const uint32_t *apart = pieces->segment_of;
    if (!(rest.vertices = graft_arena_copy(round->scratch, rest.vertices, rest.count, sizeof *rest.vertices)))
        return false;
    for (uint32_t unit = 1; unit < rest.count; unit++)
        if (!apart[unit])
            rest.vertices[unit] = (graft_vertex){.constant = rest.vertices[unit].constant};
    return graft_assign_connected(&rest, apart, round->scratch, pieces);
}

/* The tighter of the caller's limit and that of the class's back end. */
static uint64_t most_weight_bytes(const graft_round *round, uint32_t class_id) {
    const graft_settings *settings = &round->planner->settings;
    uint64_t own =
        class_id ? settings->backends[graft_backend_of(&round->problem, class_id)].max_weight_bytes : 0;
    return (uint64_t)graft_tighter_limit(settings->options.max_weight_bytes, own);
}

static uint32_t most_nodes_of(const graft_round *round) {
    return (uint32_t)graft_tighter_limit(round->planner->settings.options.max_size, UINT32_MAX);
}

bool graft_sink_into_pieces(graft_round *round) {
    graft_assignment *pieces = &round->assignment;
    uint32_t *room;
    if (!GRAFT_ALLOC(round->scratch, room, pieces->segment_count + 1))
        return false;
    for (uint32_t piece = 0; piece <= pieces->segment_count; piece++)
        room[piece] = most_nodes_of(round);
    for (uint32_t unit = 1; unit < round->problem.count; unit++)
        room[pieces->segment_of[unit]] -= graft_count_with_key(&round->unit_vertices, unit);
    return graft_sink_constants(&round->problem, &round->unit_vertices, room, round->scratch, pieces);
}

bool graft_split_large(graft_round *round, const uint64_t *bytes) {
    const graft_partition_options *options = &round->planner->settings.options;
    uint32_t count = round->problem.count;
    splitter s = {round, bytes, {.nodes = most_nodes_of(round)}};
    const uint32_t *class_of = graft_segment_classes(&round->problem, &round->assignment, round->scratch);
    graft_groups units;
    if (!class_of || !GRAFT_ZEROED(round->scratch, s.counted_in, count) ||
        !GRAFT_ALLOC(round->scratch, s.stack, count) ||
        !GRAFT_ZEROED(round->scratch, s.pieces.segment_of, count) ||
        !graft_group_by(round->scratch, round->assignment.segment_of, count,
                        round->assignment.segment_count + 1, &units))
        return false;
    for (uint32_t segment = 1; segment <= round->assignment.segment_count; segment++) {
        s.most.weight_bytes = most_weight_bytes(round, class_of[segment]);
        split_segment(&s, units.items + units.first[segment],
                      units.first[segment + 1] - units.first[segment]);
    }
    if (options->strategy == GRAFT_CONNECTED && !reconnect(round, &s.pieces))
        return false;
    round->assignment = s.pieces;
    return graft_sink_into_pieces(round);
}
