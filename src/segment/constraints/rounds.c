/* Constraints. No segment is ever trimmed in place: a node that has to go loses that back end, and the
 * strategy runs again on what is left, so every result is free of cycles as the first one is.
 *
 * Once some segments stand, the refused nodes may group otherwise and be accepted, so they start afresh.
 * Going on until that gains nothing is also what makes a second partition change nothing. */
#include "analysis/constants.h"
#include "segment/planner.h"

typedef struct judge {
    graft_round round;
    graft_arena *scratch; /* For all rounds. */
    graft_assignment kept;
    uint32_t *refused, *group_of; /* By vertex. */
    uint64_t *bytes;
    graft_tuples vetoed; /* Back ends and hashes of node sets. */
    graft_u32_vec veto_texts;
    bool has_refused, must_replan;

    /* This round's candidates. */
    uint32_t *candidate_of, *class_of;
    graft_groups members;
    graft_u32_vec evicted;
} judge;

static uint32_t node_of(const judge *j, uint32_t v) {
    return graft_node_of_vertex(j->round.survey, v);
}

static void refuse(judge *j, uint32_t v, uint32_t backend, graft_reason reason) {
    j->refused[v] |= 1u << backend;
    j->round.planner->support.reason[node_of(j, v)] = (uint8_t)reason;
    j->has_refused = true;
    j->must_replan |= (j->round.backends[v] & ~j->refused[v]) != 0;
}

/* Refuses the members that have no segment. */
static void refuse_unassigned(judge *j, graft_reason reason) {
    const graft_round *round = &j->round;
    for (uint32_t v = 1; v < round->survey->problem.count; v++) {
        graft_vertex unit = round->problem.vertices[round->unit_of[v]];
        uint32_t backend = unit.part == GRAFT_MEMBER ? graft_backend_of(&round->problem, unit.class_id) : 0;
        if (unit.part == GRAFT_MEMBER && !round->assignment.segment_of[round->unit_of[v]] &&
            !(j->refused[v] >> backend & 1))
            refuse(j, v, backend, reason);
    }
}

static uint32_t backend_of(const judge *j, uint32_t candidate) {
    return graft_backend_of(&j->round.problem, j->class_of[candidate]);
}

static graft_status describe(judge *j, uint32_t candidate, graft_segment *view, graft_boundary *boundary,
                             graft_error *err) {
    graft_planner *p = j->round.planner;
    uint32_t first = j->members.first[candidate], count = j->members.first[candidate + 1] - first;
    graft_node_id *nodes;
    GRAFT_NEED(GRAFT_ALLOC(j->round.scratch, nodes, count));
    for (uint32_t i = 0; i < count; i++)
        nodes[i].raw = node_of(j, j->members.items[first + i]);
    GRAFT_TRY(graft_boundary_of(&p->boundaries, nodes, count, j->round.scratch, boundary, err));
    *view = (graft_segment){"",
                            p->settings.backends[backend_of(j, candidate)].name,
                            {j->round.survey->contexts.region},
                            nodes,
                            count};
    graft_view_boundary(boundary, view);
    return GRAFT_OK;
}

/* Evicts the reader of a tensor that may not enter the candidate, or without one, the producer of a tensor
 * that may not leave it. */
static bool check_port(judge *j, uint32_t candidate, graft_port tensor, uint32_t reader) {
    const graft_planner *p = j->round.planner;
    uint32_t v = p->vertex_of[reader ? reader : tensor.node.raw], index = backend_of(j, candidate);
    const graft_backend *backend = &p->settings.backends[index];
    if (j->candidate_of[v] != candidate || j->refused[v] >> index & 1 ||
        (reader ? !backend->allows_input ||
                      backend->allows_input(backend->user, p->graph, tensor, graft_node_id_of(reader))
                : !backend->allows_output || backend->allows_output(backend->user, p->graph, tensor)))
        return true;
    refuse(j, v, index, reader ? GRAFT_REASON_INPUT_VETO : GRAFT_REASON_OUTPUT_VETO);
    j->must_replan = true;
    return GRAFT_PUSH(j->round.scratch, &j->evicted, v);
}

/* An evicted node's edges become ports. Following them now saves a round for each. */
static bool check_neighbours(judge *j, uint32_t candidate, uint32_t id) {
    const graft_graph *graph = j->round.planner->graph;
    const graft_node *node = graft_node_at(graph, id);
    for (uint32_t slot = 0; slot < node->input_count; slot++) {
        graft_port input = graft_edge_source(&graft_edges_of(graph, node)[slot]);
        if (input.node.raw && !j->round.vertices[j->round.planner->vertex_of[input.node.raw]].constant &&
            !check_port(j, candidate, input, 0))
            return false;
    }
    for (uint32_t index = 0; index < node->port_count; index++)
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, index))
            if (!check_port(j, candidate, graft_port_at(id, index), graph->edges.items[edge].to))
                return false;
    return true;
}

static graft_status check_ports(judge *j, uint32_t candidate, graft_error *err) {
    const graft_graph *graph = j->round.planner->graph;
    graft_segment view;
    graft_boundary boundary;
    GRAFT_TRY(describe(j, candidate, &view, &boundary, err));
    for (uint32_t i = 0; i < boundary.crossing_count; i++) {
        graft_crossing crossing = boundary.crossings[i];
        GRAFT_NEED(
            crossing.source >= boundary.input_count ||
            check_port(j, candidate, boundary.inputs[crossing.source], graph->edges.items[crossing.edge].to));
    }
    for (uint32_t i = 0; i < boundary.output_count; i++)
        GRAFT_NEED(check_port(j, candidate, boundary.outputs[i], 0));
    while (j->evicted.count)
        GRAFT_NEED(check_neighbours(j, candidate, node_of(j, j->evicted.items[--j->evicted.count])));
    return GRAFT_OK;
}

/* Sets *veto to a number in `vetoed`, or 0. Compiling is slow, so no set of nodes is offered twice. */
static graft_status offer(judge *j, uint32_t candidate, uint32_t *veto, graft_error *err) {
    graft_planner *p = j->round.planner;
    const graft_backend *backend = &p->settings.backends[backend_of(j, candidate)];
    graft_tuple key = {backend_of(j, candidate)};
    for (uint32_t at = j->members.first[candidate]; at < j->members.first[candidate + 1]; at++) {
        key.b += graft_hash_number(j->members.items[at]);
        key.c += graft_hash_number((uint64_t)j->members.items[at] << 32 | 0x9E3779B9);
    }
    if ((*veto = graft_tuple_find(&j->vetoed, key)))
        return GRAFT_OK;
    graft_segment view;
    graft_boundary boundary;
    const char *reason = NULL;
    uint32_t text;
    GRAFT_TRY(describe(j, candidate, &view, &boundary, err));
    GRAFT_NEED(backend->accepts(backend->user, p->graph, &view, &reason) ||
               (graft_symbol_intern(p->support.storage, &p->support.texts, graft_str(reason), &text) &&
                GRAFT_PUSH(j->scratch, &j->veto_texts, text) &&
                (*veto = graft_tuple_intern(j->scratch, &j->vetoed, key))));
    return GRAFT_OK;
}

static graft_status keep_or_refuse(judge *j, uint32_t candidate, graft_error *err) {
    graft_planner *p = j->round.planner;
    const uint32_t *first = j->members.items + j->members.first[candidate],
                   *end = j->members.items + j->members.first[candidate + 1];
    uint32_t size = 0, veto = 0, backend = backend_of(j, candidate);
    for (const uint32_t *v = first; v < end; v++)
        size += j->round.vertices[*v].part == GRAFT_MEMBER;
    bool too_small = size < p->settings.options.min_size;
    if (!too_small && p->settings.backends[backend].accepts)
        GRAFT_TRY(offer(j, candidate, &veto, err));
    j->kept.segment_count += !too_small && !veto;
    for (const uint32_t *v = first; v < end; v++) {
        graft_vertex *vertex = &j->round.survey->problem.vertices[*v];
        if (!too_small && !veto) {
            j->kept.segment_of[*v] = j->kept.segment_count;
            vertex->class_id = j->class_of[candidate];
            vertex->part = j->round.vertices[*v].part;
        } else if (j->round.vertices[*v].part == GRAFT_MEMBER) {
            refuse(j, *v, backend, veto ? GRAFT_REASON_SEGMENT_VETO : GRAFT_REASON_TOO_SMALL);
            if (veto)
                p->support.text[node_of(j, *v)] = j->veto_texts.items[veto - 1];
        }
    }
    return GRAFT_OK;
}

static bool assign(graft_round *round) {
    switch (round->planner->settings.options.strategy) {
    case GRAFT_CONNECTED:
        return graft_assign_connected(&round->problem, NULL, round->scratch, &round->assignment);
    case GRAFT_SELECTOR: return graft_assign_selected(round);
    default: return graft_assign_fewest(&round->problem, round->scratch, &round->assignment);
    }
}

static bool find_candidates(judge *j) {
    graft_round *round = &j->round;
    const graft_partition_options *options = &round->planner->settings.options;
    uint32_t count = round->survey->problem.count;
    if (!graft_form_units(round, &j->kept, j->refused, j->group_of) || !assign(round))
        return false;
    if (options->strategy == GRAFT_SELECTOR)
        refuse_unassigned(j, GRAFT_REASON_NOT_SELECTED);
    if (options->max_size || options->max_weight_bytes) {
        if (!graft_split_large(round, j->bytes))
            return false;
        refuse_unassigned(j, GRAFT_REASON_TOO_LARGE);
    }
    if (!GRAFT_ZEROED(round->scratch, j->candidate_of, count))
        return false;
    for (uint32_t v = 1; v < count; v++)
        j->candidate_of[v] = round->assignment.segment_of[round->unit_of[v]];
    graft_mark_sets(round->planner, round->survey, j->candidate_of);
    j->evicted = (graft_u32_vec){0};
    return (j->class_of = graft_segment_classes(&round->problem, &round->assignment, round->scratch)) &&
           graft_group_by(round->scratch, j->candidate_of, count, round->assignment.segment_count + 1,
                          &j->members);
}

/* Nothing is kept while nodes are still on their way to a back end, where they may join other segments. */
static graft_status play_round(judge *j, graft_error *err) {
    const graft_settings *settings = &j->round.planner->settings;
    j->must_replan = false;
    graft_add_work(j->round.planner, &j->round.survey->problem);
    GRAFT_NEED(find_candidates(j));
    uint32_t count = j->round.assignment.segment_count;
    for (uint32_t candidate = 1; settings->vetoes_ports && candidate <= count; candidate++)
        if (j->class_of[candidate])
            GRAFT_TRY(check_ports(j, candidate, err));
    for (uint32_t backend = 0; backend < settings->options.backend_count && !j->must_replan; backend++)
        for (uint32_t candidate = 1; candidate <= count; candidate++)
            if (j->class_of[candidate] && backend_of(j, candidate) == backend)
                GRAFT_TRY(keep_or_refuse(j, candidate, err));
    return GRAFT_OK;
}

static bool weigh_constants(judge *j) {
    const graft_graph *graph = j->round.planner->graph;
    const graft_problem *problem = &j->round.survey->problem;
    if (!GRAFT_ZEROED(j->scratch, j->bytes, problem->count))
        return false;
    for (uint32_t v = 1; v < problem->count; v++) {
        if (graft_node_at(graph, node_of(j, v))->traits & GRAFT_TRAIT_CONSTANT &&
            !graft_constant_bytes(graph, node_of(j, v), &j->bytes[v]))
            return false;
        j->bytes[v] = j->bytes[v] == UINT64_MAX ? 0 : GRAFT_MIN(j->bytes[v], (uint64_t)1 << 48);
    }
    return true;
}

static bool number_in_order(const graft_problem *problem, graft_arena *scratch, graft_assignment *kept) {
    uint32_t count, *number,
        *rank = graft_number_units(problem, kept->segment_of, kept->segment_count, scratch, &count);
    if (!rank || !GRAFT_ZEROED(scratch, number, count))
        return false;
    for (uint32_t v = 1; v < problem->count; v++)
        number[rank[v]] = kept->segment_of[v] != 0;
    for (uint32_t i = 1, next = 0; i < count; i++)
        number[i] = number[i] ? ++next : 0;
    for (uint32_t v = 1; v < problem->count; v++)
        kept->segment_of[v] = number[rank[v]];
    return true;
}

static graft_status play_rounds(judge *j, graft_error *err) {
    const graft_planner *p = j->round.planner;
    graft_survey *s = j->round.survey;
    GRAFT_NEED(GRAFT_ZEROED(s->scratch, j->kept.segment_of, s->problem.count) &&
               GRAFT_ALLOC(j->scratch, j->refused, s->problem.count) &&
               (!p->settings.options.max_weight_bytes || weigh_constants(j)));
    uint32_t before;
    do {
        before = j->kept.segment_count;
        memset(j->refused, 0, s->problem.count * sizeof *j->refused);
        j->has_refused = false;
        do {
            graft_arena_release(j->round.scratch);
            GRAFT_TRY(graft_check_cancel(&p->graph->cancel, err));
            GRAFT_TRY(play_round(j, err));
        } while (j->must_replan);
    } while (j->kept.segment_count > before && (j->has_refused || p->support.group));
    GRAFT_NEED(number_in_order(&s->problem, j->round.scratch, &j->kept));
    s->assignment = j->kept;
    return GRAFT_OK;
}

static graft_status find_segments(judge *j, graft_error *err) {
    graft_survey *s = j->round.survey;
    const graft_settings *settings = &j->round.planner->settings;
    GRAFT_NEED(graft_find_groups(j->round.planner, s, j->scratch, &j->group_of));
    bool in_rounds = settings->trims || j->group_of;
    j->round.problem = s->problem;
    GRAFT_NEED(in_rounds || assign(&j->round));
    uint32_t most_runs = j->round.assignment.most_runs;
    if (!most_runs) {
        const graft_runs *runs = graft_count_runs(&s->problem, j->round.scratch);
        GRAFT_NEED(runs);
        most_runs = runs[0].count;
    }
    if (in_rounds) {
        GRAFT_TRY(play_rounds(j, err));
    } else {
        s->assignment = j->round.assignment;
        GRAFT_NEED(s->assignment.segment_of = graft_arena_copy(s->scratch, s->assignment.segment_of,
                                                               s->problem.count, sizeof(uint32_t)));
    }
    s->assignment.most_runs = most_runs;
    return GRAFT_OK;
}

graft_status graft_find_segments(graft_planner *planner, graft_survey *survey, graft_error *err) {
    graft_arena scratch, round_scratch;
    graft_arena_init(&scratch, planner->scratch->allocator);
    graft_arena_init(&round_scratch, planner->scratch->allocator);
    graft_status status = find_segments(&(judge){{planner, survey, &round_scratch}, &scratch}, err);
    graft_arena_release(&round_scratch);
    graft_arena_release(&scratch);
    return status;
}
