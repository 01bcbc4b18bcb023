/* Phase 4: running the strategy within the constraints, to a fixed point. A round has these steps:
 *
 *   1. Contract the accepted segments and the groups (units.c).
 *   2. Run the strategy, whose segments are the candidates.
 *   3. Split the candidates that are too large (max_size.c), or into pipeline stages (stages/).
 *   4. Refuse the nodes whose ports a back end does not allow.
 *   5. Accept each candidate, or refuse its nodes.
 *
 * No segment is ever trimmed in place: a refused node loses that back end, and the strategy runs again on
 * what is left, so every result is as free of cycles as the first.
 *
 * Once some segments are accepted, the refused nodes may group otherwise, so the refusals are forgotten.
 * Going on until that gains nothing is also what makes a second partition change nothing. */
#include "analysis/constants.h"
#include "segment/constraints/size.h"
#include "segment/costs/model.h"

/* A set of nodes that a back end has been asked about, by a 64-bit hash that ignores their order. */
typedef struct veto_key {
    uint32_t backend, hash_low, hash_high;
} veto_key;

typedef struct solver {
    graft_round round;
    graft_arena *scratch; /* For all rounds. */
    graft_assignment accepted;
    uint32_t *refused, *group_of; /* By vertex. */
    uint64_t *bytes;              /* By vertex: the weight of a constant. NULL unless that is limited. */
    graft_tuples vetoed;          /* Of veto_key. */
    graft_u32_vec veto_texts;
    size_t stages; /* Of a pipeline, or 0. */
    bool has_refused, must_replan;

    /* This round's candidates. */
    uint32_t *candidate_of, *class_of;
    graft_groups members;
    graft_u32_vec evicted;
} solver;

static uint32_t node_of(const solver *s, uint32_t v) {
    return graft_node_of_vertex(s->round.state, v);
}

static void refuse(solver *s, uint32_t v, uint32_t backend, graft_reason reason) {
    s->refused[v] |= 1u << backend;
    s->round.planner->support.reason[node_of(s, v)] = (uint8_t)reason;
    s->has_refused = true;
    s->must_replan |= (s->round.backends[v] & ~s->refused[v]) != 0;
}

/* Refuses the compute vertices that have no segment. */
static void refuse_unassigned(solver *s, graft_reason reason) {
    const graft_round *round = &s->round;
    for (uint32_t v = 1; v < round->state->problem.count; v++) {
        graft_vertex unit = round->problem.vertices[round->unit_of[v]];
        uint32_t backend =
            unit.kind == GRAFT_VERTEX_COMPUTE ? graft_backend_of(&round->problem, unit.class_id) : 0;
        if (unit.kind == GRAFT_VERTEX_COMPUTE && !round->assignment.segment_of[round->unit_of[v]] &&
            !(s->refused[v] >> backend & 1))
            refuse(s, v, backend, reason);
    }
}

static uint32_t backend_of(const solver *s, uint32_t candidate) {
    return graft_backend_of(&s->round.problem, s->class_of[candidate]);
}

static graft_status describe(solver *s, uint32_t candidate, graft_segment *view, graft_boundary *boundary,
                             graft_error *err) {
    graft_planner *p = s->round.planner;
    uint32_t first = s->members.first[candidate], count = s->members.first[candidate + 1] - first;
    graft_node_id *nodes;
    GRAFT_NEED(GRAFT_ALLOC(s->round.scratch, nodes, count));
    for (uint32_t i = 0; i < count; i++)
        nodes[i].raw = node_of(s, s->members.items[first + i]);
    GRAFT_TRY(graft_boundary_of(&p->boundaries, nodes, count, s->round.scratch, boundary, err));
    *view = (graft_segment){"",
                            p->settings.backends[backend_of(s, candidate)].name,
                            {s->round.state->contexts.region},
                            nodes,
                            count};
    graft_view_boundary(boundary, view);
    return GRAFT_OK;
}

/* Evicts the reader of a tensor that may not enter the candidate, or without one, the producer of a tensor
 * that may not leave it. */
static graft_status check_port(solver *s, uint32_t candidate, graft_port tensor, uint32_t reader,
                               graft_error *err) {
    const graft_planner *p = s->round.planner;
    uint32_t v = p->vertex_of[reader ? reader : tensor.node.raw], index = backend_of(s, candidate);
    const graft_backend *backend = &p->settings.backends[index];
    if (s->candidate_of[v] != candidate || s->refused[v] >> index & 1)
        return GRAFT_OK;
    bool is_allowed =
        reader ? !backend->allows_input ||
                     backend->allows_input(backend->user, p->graph, tensor, graft_node_id_of(reader))
               : !backend->allows_output || backend->allows_output(backend->user, p->graph, tensor);
    GRAFT_TRY(graft_after_backend(p->graph, &p->settings, index, err));
    if (is_allowed)
        return GRAFT_OK;
    refuse(s, v, index, reader ? GRAFT_REASON_INPUT_VETO : GRAFT_REASON_OUTPUT_VETO);
    s->must_replan = true;
    GRAFT_NEED(GRAFT_PUSH(s->round.scratch, &s->evicted, v));
    return GRAFT_OK;
}

/* An evicted node's edges become ports. Following them now saves a round for each. */
static graft_status check_neighbours(solver *s, uint32_t candidate, uint32_t id, graft_error *err) {
    const graft_graph *graph = s->round.planner->graph;
    const graft_node *node = graft_node_at(graph, id);
    for (uint32_t slot = 0; slot < node->input_count; slot++) {
        graft_port input = graft_edge_source(&graft_edges_of(graph, node)[slot]);
        if (input.node.raw && !s->round.vertices[s->round.planner->vertex_of[input.node.raw]].constant)
            GRAFT_TRY(check_port(s, candidate, input, 0, err));
    }
    for (uint32_t index = 0; index < node->port_count; index++)
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, index))
            GRAFT_TRY(check_port(s, candidate, graft_port_at(id, index), graph->edges.items[edge].to, err));
    return GRAFT_OK;
}

static graft_status check_ports(solver *s, uint32_t candidate, graft_error *err) {
    const graft_graph *graph = s->round.planner->graph;
    graft_segment view;
    graft_boundary boundary;
    GRAFT_TRY(describe(s, candidate, &view, &boundary, err));
    for (uint32_t i = 0; i < boundary.crossing_count; i++) {
        graft_crossing crossing = boundary.crossings[i];
        if (crossing.source < boundary.input_count)
            GRAFT_TRY(check_port(s, candidate, boundary.inputs[crossing.source],
                                 graph->edges.items[crossing.edge].to, err));
    }
    for (uint32_t i = 0; i < boundary.output_count; i++)
        GRAFT_TRY(check_port(s, candidate, boundary.outputs[i], 0, err));
    while (s->evicted.count)
        GRAFT_TRY(check_neighbours(s, candidate, node_of(s, s->evicted.items[--s->evicted.count]), err));
    return GRAFT_OK;
}

/* Sets *veto to a number in `vetoed`, or 0. Compiling is slow, so no set of nodes is offered twice. */
static graft_status ask_backend(solver *s, uint32_t candidate, uint32_t *veto, graft_error *err) {
    graft_planner *p = s->round.planner;
    const graft_backend *backend = &p->settings.backends[backend_of(s, candidate)];
    veto_key key = {backend_of(s, candidate)};
    for (uint32_t at = s->members.first[candidate]; at < s->members.first[candidate + 1]; at++) {
        key.hash_low += graft_hash_number(s->members.items[at]);
        key.hash_high += graft_hash_number((uint64_t)s->members.items[at] << 32 | 0x9E3779B9);
    }
    if ((*veto = GRAFT_FIND_KEY(&s->vetoed, key)))
        return GRAFT_OK;
    graft_segment view;
    graft_boundary boundary;
    const char *reason = NULL;
    uint32_t text;
    GRAFT_TRY(describe(s, candidate, &view, &boundary, err));
    bool is_accepted = backend->accepts(backend->user, p->graph, &view, &reason);
    GRAFT_TRY(graft_after_backend(p->graph, &p->settings, backend_of(s, candidate), err));
    GRAFT_NEED(is_accepted ||
               (graft_symbol_intern(p->support.storage, &p->support.texts, graft_str(reason), &text) &&
                GRAFT_PUSH(s->scratch, &s->veto_texts, text) &&
                (*veto = GRAFT_INTERN_KEY(s->scratch, &s->vetoed, key))));
    return GRAFT_OK;
}

static graft_status accept_or_refuse(solver *s, uint32_t candidate, graft_error *err) {
    graft_planner *p = s->round.planner;
    const uint32_t *first = s->members.items + s->members.first[candidate],
                   *end = s->members.items + s->members.first[candidate + 1];
    uint32_t veto = 0, backend = backend_of(s, candidate);
    graft_set_size size = graft_size_of(s->round.vertices, s->bytes, first, (uint32_t)(end - first));
    bool too_small = size.compute_nodes < p->settings.options.min_size;
    if (!too_small && p->settings.backends[backend].accepts)
        GRAFT_TRY(ask_backend(s, candidate, &veto, err));
    s->accepted.segment_count += !too_small && !veto;
    for (const uint32_t *v = first; v < end; v++) {
        graft_vertex *vertex = &s->round.state->problem.vertices[*v];
        if (!too_small && !veto) {
            s->accepted.segment_of[*v] = s->accepted.segment_count;
            vertex->class_id = s->class_of[candidate];
            vertex->kind = s->round.vertices[*v].kind;
        } else if (s->round.vertices[*v].kind == GRAFT_VERTEX_COMPUTE) {
            refuse(s, *v, backend, veto ? GRAFT_REASON_SEGMENT_VETO : GRAFT_REASON_TOO_SMALL);
            if (veto)
                p->support.text[node_of(s, *v)] = s->veto_texts.items[veto - 1];
        }
    }
    return GRAFT_OK;
}

static graft_status assign(graft_round *round, graft_error *err) {
    graft_strategy strategy = round->planner->settings.options.strategy;
    if (strategy == GRAFT_SELECTOR)
        return graft_assign_selected(round, err);
    GRAFT_NEED(strategy == GRAFT_CONNECTED
                   ? graft_assign_connected(&round->problem, NULL, round->scratch, &round->assignment)
                   : graft_assign_fewest(&round->problem, round->scratch, &round->assignment));
    const graft_cost_phases *costs = round->planner->settings.options.cost_model;
    return strategy == GRAFT_FEWEST && costs && round->assignment.segment_count > 1
               ? costs->place_by_bytes(round, err)
               : GRAFT_OK;
}

/* Step 3. All the stages of a pipeline are cut at once, before any is accepted. */
static graft_status split_candidates(solver *s, graft_error *err) {
    graft_round *round = &s->round;
    const graft_settings *settings = &round->planner->settings;
    size_t stages = s->accepted.segment_count ? 0 : s->stages;
    if (!stages && !round->limits_activations && !settings->options.max_size && !settings->limits_weights)
        return GRAFT_OK;
    if (settings->options.cost_model)
        GRAFT_TRY(settings->options.cost_model->split(round, s->bytes, stages, err));
    else
        GRAFT_NEED(graft_split_large(round, s->bytes));
    refuse_unassigned(s, GRAFT_REASON_TOO_LARGE);
    return GRAFT_OK;
}

/* Steps 1 to 3. */
static graft_status find_candidates(solver *s, graft_error *err) {
    graft_round *round = &s->round;
    const graft_partition_options *options = &round->planner->settings.options;
    uint32_t count = round->state->problem.count;
    GRAFT_TRY(graft_form_units(round, &s->accepted, s->refused, s->group_of, err));
    GRAFT_TRY(assign(round, err));
    if (options->strategy == GRAFT_SELECTOR)
        refuse_unassigned(s, GRAFT_REASON_NOT_SELECTED);
    GRAFT_TRY(split_candidates(s, err));
    assert(graft_assignment_is_valid(&round->problem, &round->assignment));
    GRAFT_NEED(GRAFT_ZEROED(round->scratch, s->candidate_of, count));
    for (uint32_t v = 1; v < count; v++)
        s->candidate_of[v] = round->assignment.segment_of[round->unit_of[v]];
    graft_mark_sets(round->planner, round->state, s->candidate_of);
    s->evicted = (graft_u32_vec){0};
    GRAFT_NEED((s->class_of = graft_segment_classes(&round->problem, &round->assignment, round->scratch)) &&
               graft_group_by(round->scratch, s->candidate_of, count, round->assignment.segment_count + 1,
                              &s->members));
    return GRAFT_OK;
}

/* Nothing is accepted while refused nodes have another back end to try, where they may join other
 * segments. */
static graft_status run_round(solver *s, graft_error *err) {
    const graft_settings *settings = &s->round.planner->settings;
    s->must_replan = false;
    graft_add_work(s->round.planner, &s->round.state->problem);
    GRAFT_TRY(find_candidates(s, err));
    uint32_t count = s->round.assignment.segment_count;
    /* Step 4. */
    for (uint32_t candidate = 1; settings->vetoes_ports && candidate <= count; candidate++)
        if (s->class_of[candidate])
            GRAFT_TRY(check_ports(s, candidate, err));
    /* Step 5, for the back ends in priority order. */
    for (uint32_t backend = 0; backend < settings->options.backend_count && !s->must_replan; backend++)
        for (uint32_t candidate = 1; candidate <= count; candidate++)
            if (s->class_of[candidate] && backend_of(s, candidate) == backend)
                GRAFT_TRY(accept_or_refuse(s, candidate, err));
    return GRAFT_OK;
}

static graft_status weigh_constants(solver *s, graft_error *err) {
    const graft_graph *graph = s->round.planner->graph;
    const graft_problem *problem = &s->round.state->problem;
    GRAFT_NEED(GRAFT_ZEROED(s->scratch, s->bytes, problem->count));
    for (uint32_t v = 1; v < problem->count; v++) {
        if (graft_node_at(graph, node_of(s, v))->traits & GRAFT_TRAIT_CONSTANT)
            GRAFT_TRY(graft_constant_bytes(graph, node_of(s, v), &s->bytes[v], err));
        s->bytes[v] = s->bytes[v] == UINT64_MAX ? 0 : GRAFT_MIN(s->bytes[v], (uint64_t)1 << 48);
    }
    return GRAFT_OK;
}

/* Segments were numbered as they were accepted. Renumbers them in an order in which they can run. */
static bool number_in_order(const graft_problem *problem, graft_arena *scratch, graft_assignment *accepted) {
    uint32_t count, *number,
        *rank = graft_number_units(problem, accepted->segment_of, accepted->segment_count, scratch, &count);
    if (!rank || !GRAFT_ZEROED(scratch, number, count))
        return false;
    for (uint32_t v = 1; v < problem->count; v++)
        number[rank[v]] = accepted->segment_of[v] != 0;
    for (uint32_t i = 1, next = 0; i < count; i++)
        number[i] = number[i] ? ++next : 0;
    for (uint32_t v = 1; v < problem->count; v++)
        accepted->segment_of[v] = number[rank[v]];
    return true;
}

static graft_status run_rounds(solver *s, graft_error *err) {
    const graft_planner *p = s->round.planner;
    graft_region_state *state = s->round.state;
    bool weighs = p->settings.limits_weights || p->settings.options.balance == GRAFT_BALANCE_WEIGHTS;
    GRAFT_NEED(GRAFT_ZEROED(state->scratch, s->accepted.segment_of, state->problem.count) &&
               GRAFT_ALLOC(s->scratch, s->refused, state->problem.count));
    if (weighs)
        GRAFT_TRY(weigh_constants(s, err));
    uint32_t before;
    do {
        before = s->accepted.segment_count;
        memset(s->refused, 0, state->problem.count * sizeof *s->refused);
        s->has_refused = false;
        do {
            graft_arena_release(s->round.scratch);
            GRAFT_TRY(graft_check_progress(&p->graph->cancel, "segments accepted", s->accepted.segment_count,
                                           s->stages, err));
            GRAFT_TRY(run_round(s, err));
        } while (s->must_replan);
    } while (s->accepted.segment_count > before && (s->has_refused || p->support.group));
    if (s->stages && s->accepted.segment_count != s->stages) {
        graft_string why =
            graft_symbol_text(&p->support.texts, s->veto_texts.count ? s->veto_texts.items[0] : 0);
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "a back end refuses a stage of the pipeline%s%.*s",
                          why.size ? ": " : "", GRAFT_FMT(why));
    }
    GRAFT_NEED(number_in_order(&state->problem, s->round.scratch, &s->accepted));
    state->assignment = s->accepted;
    return GRAFT_OK;
}

static graft_status find_segments(solver *s, graft_error *err) {
    graft_region_state *state = s->round.state;
    const graft_settings *settings = &s->round.planner->settings;
    GRAFT_NEED(graft_find_groups(s->round.planner, state, s->scratch, &s->group_of));
    /* A trial counts the segments that its op leaves. */
    s->stages = state->contexts.region == GRAFT_MAIN && !settings->assumed_op ? settings->options.stages : 0;
    for (size_t i = 0; i < settings->options.backend_count; i++)
        s->round.limits_activations |=
            settings->options.max_activation_bytes || settings->backends[i].max_activation_bytes;
    bool in_rounds = settings->has_constraints || s->group_of || s->stages || s->round.limits_activations;
    s->round.problem = state->problem;
    if (!in_rounds)
        GRAFT_TRY(assign(&s->round, err));
    uint32_t most_runs = s->round.assignment.most_runs;
    if (!most_runs) {
        const graft_runs *runs = graft_count_runs(&state->problem, s->round.scratch);
        GRAFT_NEED(runs);
        most_runs = runs[0].count;
    }
    if (in_rounds) {
        GRAFT_TRY(run_rounds(s, err));
    } else {
        state->assignment = s->round.assignment;
        GRAFT_NEED(state->assignment.segment_of = graft_arena_copy(
                       state->scratch, state->assignment.segment_of, state->problem.count, sizeof(uint32_t)));
    }
    state->assignment.most_runs = most_runs;
    return GRAFT_OK;
}

graft_status graft_find_segments(graft_planner *planner, graft_region_state *state, graft_error *err) {
    graft_arena scratch, round_scratch;
    graft_arena_init(&scratch, planner->scratch->allocator);
    graft_arena_init(&round_scratch, planner->scratch->allocator);
    graft_status status = find_segments(&(solver){{planner, state, &round_scratch}, &scratch}, err);
    graft_arena_release(&round_scratch);
    graft_arena_release(&scratch);
    return status;
}
