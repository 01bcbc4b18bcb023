/* Pipeline stages against brute force, over seeded random graphs. */
#include "check.h"
#include "segment/stages/pipeline.h"

enum { MOST = 10, SEEDS = 400, FLOWS = 2 * MOST + 1 };

/* Flow t is task t's result, and the flows from MOST on come from outside. */
typedef struct example {
    graft_pipeline pipeline;
    graft_task tasks[MOST];
    graft_flow flows[FLOWS];
    uint32_t first_link[MOST + 1];
    graft_link links[3 * MOST];
    graft_capacity capacities[2];
    graft_span task_steps[MOST], flow_steps[FLOWS];
} example;

static void make_example(uint64_t seed, example *e) {
    uint32_t count = 3 + test_random(&seed, MOST - 3), second_part = 2 + test_random(&seed, 4 * count);
    *e = (example){{count, FLOWS, e->tasks, e->flows, e->first_link, e->links, test_random(&seed, 5), 1,
                    e->capacities, !test_random(&seed, 5), e->task_steps, e->flow_steps, count - 1}};
    for (int part = 0; part < 2; part++)
        e->capacities[part] = (graft_capacity){2 + test_random(&seed, 12), 20 + test_random(&seed, 60),
                                               60 + test_random(&seed, 60)};
    for (uint32_t flow = MOST; flow < FLOWS; flow++)
        e->flows[flow] = flow % 2 ? (graft_flow){.weight = test_random(&seed, 20)} : (graft_flow){50, 5};
    for (uint32_t flow = 1; flow < FLOWS; flow++)
        e->flow_steps[flow] = (graft_span){flow < count ? flow : 0, count - 1};
    for (uint32_t t = 1, links = 0; t < count; t++) {
        int64_t bytes = test_random(&seed, 40);
        e->tasks[t] = (graft_task){test_random(&seed, 1000), t >= second_part, 1, test_random(&seed, 8) != 0};
        e->task_steps[t] = (graft_span){t, t};
        e->flows[t] = (graft_flow){10 * bytes, bytes, 0, t, !test_random(&seed, 5)};
        for (int i = 0; i < 2; i++) {
            uint32_t from = test_random(&seed, t);
            e->links[links++] = (graft_link){from, test_random(&seed, 8) ? from : 0};
        }
        e->links[links++] = (graft_link){0, MOST + test_random(&seed, FLOWS - MOST)};
        e->first_link[t + 1] = links;
    }
}

typedef struct outcome {
    int64_t stages, slowest, traffic;
} outcome;

/* Adds one stage to the outcome, straight from the definitions. False if it breaks a limit. */
static bool measure_stage(const graft_pipeline *p, const uint32_t *stage_of, uint32_t stage, outcome *sum) {
    int64_t load = 0, nodes = 0, weight = 0, size = 0, live[MOST] = {0};
    uint32_t parts = 0;
    for (uint32_t t = 1; t < p->count; t++) {
        if (stage_of[t] != stage)
            continue;
        load += p->tasks[t].load;
        nodes += p->tasks[t].nodes;
        size += p->tasks[t].size;
        parts |= 1u << p->tasks[t].part;
    }
    for (uint32_t f = 1; f < p->flow_count; f++) {
        graft_flow flow = p->flows[f];
        bool made = stage_of[flow.source] == stage, read = false, leaves = flow.is_output;
        bool is_kept = flow.is_output;
        uint32_t last = made ? flow.source : 0;
        for (uint32_t t = 1; t < p->count; t++) {
            GRAFT_EACH_LINK (link, p, t) {
                read |= link->value == f && stage_of[t] == stage;
                leaves |= link->value == f && stage_of[t] != stage;
                is_kept |= link->value == f && stage_of[t] > stage;
                last = link->value == f && stage_of[t] == stage ? t : last;
            }
        }
        load += (made ? leaves : read) ? flow.load : 0;
        weight += read ? flow.weight : 0;
        sum->traffic += read && !made ? flow.bytes : 0;
        for (uint32_t t = made ? flow.source : 0; (made || read) && t < (is_kept ? p->count : last + 1); t++)
            live[t] += flow.bytes;
    }
    sum->slowest = GRAFT_MAX(sum->slowest, load);
    graft_capacity most = p->capacities[parts == 2];
    for (uint32_t t = 1; p->limits_live_bytes && t < p->count; t++)
        if (stage_of[t] == stage && live[t] > most.live_bytes)
            return false;
    return parts != 3 && size >= p->least_size && nodes <= most.nodes && weight <= most.weight;
}

static bool measure(const graft_pipeline *p, const uint32_t *stage_of, outcome *sum) {
    *sum = (outcome){0};
    for (uint32_t t = 1; t < p->count; t++) {
        sum->stages = GRAFT_MAX(sum->stages, stage_of[t]);
        GRAFT_EACH_LINK (link, p, t)
            if (stage_of[link->from] > stage_of[t])
                return false;
    }
    for (uint32_t stage = 1; stage <= sum->stages; stage++)
        if (!measure_stage(p, stage_of, stage, sum))
            return false;
    return !p->stages || sum->stages == p->stages;
}

/* The least of what the pipeline minimises first, over all stages for the tasks from `task` on. */
static int64_t least_cost(const graft_pipeline *p, uint32_t *stage_of, uint32_t task, bool in_order) {
    outcome sum;
    if (task == p->count)
        return !measure(p, stage_of, &sum) ? GRAFT_ENDLESS
               : p->stages                 ? sum.slowest
                                           : sum.stages * 10000 + sum.traffic;
    uint32_t first = 1, last = p->stages ? p->stages : 4;
    for (uint32_t t = 1; t < task; t++)
        if (in_order || p->tasks[t].part < p->tasks[task].part)
            first = GRAFT_MAX(first, stage_of[t]);
    GRAFT_EACH_LINK (link, p, task)
        first = GRAFT_MAX(first, stage_of[link->from]);
    int64_t least = GRAFT_ENDLESS;
    for (stage_of[task] = first; stage_of[task] <= last; stage_of[task]++) {
        int64_t cost = least_cost(p, stage_of, task + 1, in_order);
        least = GRAFT_MIN(least, cost);
    }
    return least;
}

static void agrees_with_brute_force(void **state) {
    uint32_t solved = 0, gained[2] = {0};
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        example e;
        graft_arena scratch;
        graft_cuts cuts;
        outcome got;
        uint32_t stage_of[MOST] = {0};
        const graft_pipeline *p = &e.pipeline;
        make_example(seed, &e);
        graft_arena_init(&scratch, NULL);
        assert_ok(graft_cut_pipeline(p, &(graft_cancel){0}, &scratch, &cuts, &test_error));
        int64_t in_order = least_cost(p, stage_of, 1, true), least = least_cost(p, stage_of, 1, false);
        assert_true(!cuts.count || measure(p, cuts.stage_of, &got));
        if (cuts.count) {
            int64_t cost = p->stages ? got.slowest : got.stages * 10000 + got.traffic;
            assert_int_equal(got.traffic, cuts.traffic);
            /* A peak depends on the order too, so the search may miss the least under a limit on that. */
            int64_t most = p->limits_live_bytes ? in_order : p->stages ? least + least / 200 : least;
            if (least < GRAFT_ENDLESS)
                assert_in_range(cost, least, GRAFT_MIN(most, in_order));
            solved++;
            gained[p->limits_live_bytes] += cost < in_order;
        } else {
            assert_int_equal(p->limits_live_bytes ? in_order : least, GRAFT_ENDLESS);
        }
        graft_arena_release(&scratch);
    }
    assert_true(solved > SEEDS / 3 && gained[0] > SEEDS / 20 && gained[1] > SEEDS / 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_brute_force)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
