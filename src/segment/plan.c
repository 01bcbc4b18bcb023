/* The planner. It edits nothing, and works in these phases:
 *
 *   1. Support: which back ends could take each node (support/).
 *   Then for each region, callers first:
 *   2. Contexts: which nodes always run together (context.c).
 *   3. Problem: the region as a compact DAG, with a class for each vertex (strategy/problem.c).
 *   4. Assignment: a strategy gives each vertex a segment (strategy/), within the constraints (constraints/).
 *   5. Record: each segment's name and ports, and why each other node is left out (record.c, boundary.c).
 *   And at the end:
 *   6. Ranking: only the best `max_segments` are kept.
 * With back ends' costs, phases 2 to 6 are run in several ways, and the fastest is kept (costs/savings.c). */
#include "base/arguments.h"
#include "segment/costs/model.h"

#include <math.h>
#include <stdlib.h>

static graft_status split_by_key(const graft_planner *p, graft_contexts *contexts, graft_error *err) {
    const graft_partition_options *options = &p->settings.options;
    uint32_t *low = graft_context_array(contexts), *high = graft_context_array(contexts);
    GRAFT_NEED(low && high);
    GRAFT_EACH_NODE (id, p->graph, contexts->region) {
        uint64_t key =
            p->support.backends[id] ? options->class_of(options->user, p->graph, graft_node_id_of(id)) : 0;
        GRAFT_TRY(graft_after_option(p->graph, options, err));
        low[graft_node_at(p->graph, id)->position] = (uint32_t)key;
        high[graft_node_at(p->graph, id)->position] = (uint32_t)(key >> 32);
    }
    GRAFT_NEED(graft_split_contexts(contexts, low, high));
    return GRAFT_OK;
}

/* Some of a strategy's segments end up empty. */
static graft_status count_segments(graft_planner *p, const graft_region_state *s, graft_error *err) {
    const uint32_t *segment_of = s->assignment.segment_of;
    bool *is_used;
    GRAFT_NEED(GRAFT_ZEROED(s->scratch, is_used, s->assignment.segment_count + 1));
    is_used[0] = true;
    for (uint32_t v = 1; v < s->problem.count; v++) {
        p->trial_segments += !is_used[segment_of[v]];
        is_used[segment_of[v]] = true;
    }
    graft_mark_sets(p, s, segment_of);
    return GRAFT_OK;
}

static graft_status end_phase(const graft_planner *p, uint32_t phase, graft_error *err) {
    enum { PHASES = 5 };
    return graft_check_progress(&p->graph->cancel, "phases done", phase, PHASES, err);
}

static graft_status segment_region(graft_planner *p, uint32_t region, graft_region_state *s,
                                   graft_error *err) {
    graft_plan *plan = p->plan;
    graft_proof proof = {{region}};
    s->contexts = (graft_contexts){p->graph, &p->calls, &s->interface, &p->support, s->scratch, region};
    GRAFT_TRY(end_phase(p, 1, err));
    /* Phase 2: find the contexts. */
    GRAFT_TRY(graft_interface_of(p->graph, region, s->scratch, &s->interface, err));
    GRAFT_TRY(graft_find_contexts(&s->contexts, err));
    if (plan->has_keys)
        GRAFT_TRY(split_by_key(p, &s->contexts, err));
    /* Phase 3: build the problem. */
    GRAFT_TRY(graft_problem_of(&s->contexts, p->vertex_of, &s->problem, err));
    GRAFT_NEED(!plan->explains || !s->problem.compute_classes ||
               (graft_prove_bound(&s->problem, s->contexts.order.items, &plan->arena, s->scratch, &proof) &&
                GRAFT_PUSH(&plan->arena, &plan->proofs, proof)));
    /* Phase 4: assign vertices to segments. */
    graft_boundaries_fetch(&p->boundaries, &s->interface);
    GRAFT_TRY(end_phase(p, 3, err));
    GRAFT_TRY(graft_find_segments(p, s, err));
    assert(graft_assignment_is_valid(&s->problem, &s->assignment));
    GRAFT_TRY(end_phase(p, 4, err));
    plan->lower_bound += GRAFT_MAX(s->assignment.most_runs, s->problem.compute_classes);
    graft_add_work(p, &s->problem);
    /* Phase 5: record them. */
    return p->settings.assumed_op && !graft_goes_by_savings(&p->settings) ? count_segments(p, s, err)
                                                                          : graft_record_region(p, s, err);
}

static graft_status plan_region(graft_planner *p, uint32_t region, graft_error *err) {
    graft_plan *plan = p->plan;
    if (plan->explains || p->settings.options.max_segments) {
        graft_region_state *kept;
        GRAFT_NEED(GRAFT_ZEROED(&plan->arena, kept, 1) &&
                   GRAFT_PUSH(&plan->arena, &plan->region_states, kept));
        kept->scratch = plan->explains ? &plan->arena : p->scratch;
        return segment_region(p, region, kept, err);
    }
    graft_arena scratch;
    graft_arena_init(&scratch, p->scratch->allocator);
    graft_status status = segment_region(p, region, &(graft_region_state){&scratch}, err);
    graft_arena_release(&scratch);
    return status;
}

/* Plans the main region, then the regions that are run by what stays on the host, and so on down. */
static graft_status plan_regions(graft_planner *p, graft_error *err) {
    const graft_graph *graph = p->graph;
    const graft_call_graph *calls = &p->calls;
    graft_u32_vec queue = {0};
    bool *settled;
    GRAFT_NEED(GRAFT_ZEROED(p->scratch, settled, graph->regions.count) &&
               GRAFT_RESERVE(p->scratch, &queue, graph->regions.count));
    settled[0] = true;
    for (uint32_t i = 0; i < calls->calls.count; i++)
        settled[calls->calls.items[i].region] |=
            (graft_node_at(graph, calls->calls.items[i].node)->traits & GRAFT_TRAIT_MARKED) != 0;
    GRAFT_EACH_REGION (region, graph) {
        uint32_t state = graft_region_at(graph, region)->state;
        uint32_t owner = graft_region_at(graph, region)->owner;
        settled[region] |= state & GRAFT_REGION_FROZEN ||
                           (owner && !graft_bodies_may_call(graph, graft_node_at(graph, owner)));
        if (!settled[region] && (region == GRAFT_MAIN || state & GRAFT_REGION_ENTRY))
            settled[queue.items[queue.count++] = region] = true;
    }
    for (uint32_t i = 0; i < queue.count && !(i && p->settings.options.stages);
         i++) { /* A pipeline cuts the main region alone. */
        uint32_t region = queue.items[i];
        GRAFT_TRY(plan_region(p, region, err));
        for (uint32_t at = calls->by_caller.first[region]; at < calls->by_caller.first[region + 1]; at++) {
            graft_call call = calls->calls.items[calls->by_caller.items[at]];
            if (!settled[call.region] && !p->boundaries.set_of[call.node])
                settled[queue.items[queue.count++] = call.region] = true;
        }
    }
    return GRAFT_OK;
}

typedef struct ranked_segment {
    double benefit;
    uint32_t index;
} ranked_segment;

static int best_first(const void *left, const void *right) {
    const ranked_segment *a = left, *b = right;
    return a->benefit != b->benefit ? (a->benefit < b->benefit ? 1 : -1)
                                    : (a->index > b->index) - (a->index < b->index);
}

/* Dropping a whole segment closes no cycle, but it changes the others' control edges and copies, so the plan
 * is written out again. */
static graft_status keep_best(graft_planner *p, graft_error *err) {
    const graft_partition_options *options = &p->settings.options;
    graft_plan *plan = p->plan;
    size_t allowed = options->max_segments - GRAFT_MIN(options->max_segments, p->support.earlier_calls);
    ranked_segment *ranking;
    p->trial_segments = GRAFT_MIN(p->trial_segments, allowed);
    if (plan->segments.count <= allowed)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_ALLOC(p->scratch, ranking, plan->segments.count));
    for (uint32_t i = 0; i < plan->segments.count; i++) {
        graft_segment view = plan->segments.items[i].view;
        view.name = "";
        double benefit = options->benefit ? options->benefit(options->user, p->graph, &view)
                         : graft_goes_by_savings(&p->settings)
                             ? options->cost_model->saving_of(&p->settings, plan->timing, &view)
                             : plan->segments.items[i].size;
        GRAFT_TRY(graft_after_option(p->graph, options, err));
        ranking[i] = (ranked_segment){isnan(benefit) ? -HUGE_VAL : benefit, i};
    }
    qsort(ranking, plan->segments.count, sizeof *ranking, best_first);
    for (size_t rank = allowed; rank < plan->segments.count; rank++) {
        const graft_segment *view = &plan->segments.items[ranking[rank].index].view;
        for (size_t i = 0; i < view->node_count; i++) {
            p->boundaries.set_of[view->nodes[i].raw] = 0;
            p->support.reason[view->nodes[i].raw] = GRAFT_REASON_NOT_BEST;
        }
    }
    plan->segments.count = plan->regions.count = plan->left_out.count = p->next_number = 0;
    for (uint32_t i = 0; i < plan->region_states.count; i++) {
        graft_region_state *s = plan->region_states.items[i];
        for (uint32_t v = 1; v < s->problem.count; v++)
            s->assignment.segment_of[v] = p->boundaries.set_of[graft_node_of_vertex(s, v)];
        GRAFT_TRY(graft_record_region(p, s, err));
    }
    return GRAFT_OK;
}

static graft_status finish_plan(graft_planner *p, graft_error *err) {
    /* Phases 2 to 5. */
    GRAFT_TRY(plan_regions(p, err));
    /* Phase 6: rank the segments. */
    return p->settings.options.max_segments ? keep_best(p, err) : GRAFT_OK;
}

static graft_status make_plan(graft_planner *p, const graft_partition_options *options, graft_error *err) {
    GRAFT_TRY(graft_read_settings(options, &p->plan->arena, &p->settings, err));
    p->plan->explains = p->settings.options.explain && !p->settings.assumed_op;
    p->plan->has_keys = p->settings.options.class_of != NULL;
    GRAFT_TRY(graft_call_graph_of(p->graph, p->scratch, &p->calls, err));
    /* Phase 1: find what each back end supports. */
    GRAFT_TRY(
        graft_find_support(p->graph, &p->calls, &p->settings, &p->plan->arena, p->scratch, &p->support, err));
    GRAFT_NEED(graft_boundaries_init(&p->boundaries, p->graph, p->scratch) &&
               GRAFT_ALLOC(p->scratch, p->vertex_of, p->graph->nodes.count));
    if (p->settings.options.time_count)
        GRAFT_TRY(p->settings.options.cost_model->time_nodes(p, GRAFT_COSTING, err));
    return graft_goes_by_savings(&p->settings)
               ? p->settings.options.cost_model->plan_by_savings(p, finish_plan, err)
               : finish_plan(p, err);
}

static graft_status new_plan(const graft_graph *graph, const graft_partition_options *options,
                             graft_trial *trial, graft_plan **out_plan, graft_error *err) {
    const graft_allocator *allocator = graph->arena.allocator;
    graft_plan *plan = *out_plan = graft_new_owner(allocator, sizeof *plan);
    GRAFT_NEED(plan);
    plan->graph = graph;
    plan->version = graph->version;
    plan->timing = trial->timing;
    plan->work = graph->nodes.count / 2; /* Support is found for all nodes, even those that are not cut. */
    graft_arena scratch;
    graft_arena_init(&scratch, allocator);
    graft_planner p = {plan, graph, .settings = {.assumed_op = trial->op, .assumed_backend = trial->backend},
                       .scratch = &scratch};
    graft_status status = trial->shapes ? GRAFT_OK : graft_shapes_create(graph, &plan->shapes, err);
    p.settings.shapes = trial->shapes ? trial->shapes : plan->shapes;
    if (status == GRAFT_OK)
        status = make_plan(&p, options, err);
    graft_arena_release(&scratch);
    trial->segment_count = p.trial_segments + plan->segments.count;
    trial->seconds_saved = plan->seconds_saved;
    trial->work = plan->work;
    if (status != GRAFT_OK) {
        graft_plan_destroy(plan);
        *out_plan = NULL;
    }
    return status;
}

graft_status graft_plan_trial(const graft_graph *graph, const graft_partition_options *options,
                              graft_trial *trial, graft_error *err) {
    graft_plan *plan = NULL;
    GRAFT_TRY(new_plan(graph, options, trial, trial->kept ? trial->kept : &plan, err));
    graft_plan_destroy(plan);
    return GRAFT_OK;
}

graft_status graft_plan_create(const graft_graph *graph, const graft_partition_options *options,
                               graft_plan **out_plan, graft_error *err) {
    GRAFT_REQUIRE(out_plan);
    *out_plan = NULL;
    GRAFT_REQUIRE(graph);
    return new_plan(graph, options, &(graft_trial){0}, out_plan, err);
}

void graft_plan_destroy(graft_plan *plan) {
    if (plan)
        graft_shapes_destroy(plan->shapes);
    graft_destroy_owner(plan);
}

size_t graft_plan_segment_count(const graft_plan *plan) {
    return plan->segments.count;
}

const graft_segment *graft_plan_segment(const graft_plan *plan, size_t index) {
    return index < plan->segments.count ? &plan->segments.items[index].view : NULL;
}

size_t graft_plan_left_out_count(const graft_plan *plan) {
    return plan->left_out.count;
}

const graft_left_out *graft_plan_left_out(const graft_plan *plan, size_t index) {
    return index < plan->left_out.count ? &plan->left_out.items[index] : NULL;
}

size_t graft_plan_lower_bound(const graft_plan *plan) {
    return plan->lower_bound;
}
