/* What a segment saves does not depend on the others, so refusing each that saves nothing leaves a plan that
 * is never slower than the host. Which back end a node goes to first is settled by planning in several ways,
 * and keeping the fastest: in the order of priority, with each back end in the lead, and by fastest_path.c.
 */
#include "segment/costs/savings.h"

#include "segment/costs/figures.h"

#include <stdio.h>

/* How the reasons start that give a segment's figures. */
#define DOES_NOT_PAY "its segment does not pay: "

/* Stands between the planner and a back end's callbacks. */
typedef struct auditor {
    const graft_planner *planner;
    graft_backend backend;
    graft_device_timing device;
    char reason[256];
} auditor;

static bool pass_input(void *user, const graft_graph *graph, graft_port tensor, graft_node_id reader) {
    const graft_backend *backend = &((auditor *)user)->backend;
    return backend->allows_input(backend->user, graph, tensor, reader);
}

static bool pass_output(void *user, const graft_graph *graph, graft_port tensor) {
    const graft_backend *backend = &((auditor *)user)->backend;
    return backend->allows_output(backend->user, graph, tensor);
}

static bool accept_if_it_pays(void *user, const graft_graph *graph, const graft_segment *segment,
                              const char **reason) {
    auditor *a = user;
    graft_segment_figures figures = graft_time_segment(a->device, a->planner->plan->timing, segment);
    if (figures.seconds < figures.host_seconds)
        return !a->backend.accepts || a->backend.accepts(a->backend.user, graph, segment, reason);
    snprintf(a->reason, sizeof a->reason,
             DOES_NOT_PAY "%s on the host, but on %.64s %s, with %s to launch and %s to move %.0f bytes",
             graft_duration_of(figures.host_seconds).text, segment->backend,
             graft_duration_of(figures.compute_seconds).text, graft_duration_of(a->device.launch).text,
             graft_duration_of(figures.transfer_seconds).text,
             (double)(figures.input_bytes + figures.output_bytes));
    *reason = a->reason;
    return false;
}

/* Compiling is slow, so only the plan that is kept offers segments to the back ends. */
static graft_status plan_audited(graft_planner *p, bool is_kept, graft_later_phases *finish,
                                 graft_error *err) {
    graft_plan *plan = p->plan;
    auditor *auditors;
    GRAFT_NEED(GRAFT_ALLOC(p->scratch, auditors, p->settings.options.backend_count));
    for (size_t i = 0; i < p->settings.options.backend_count; i++) {
        graft_backend *backend = &p->settings.backends[i];
        auditors[i] = (auditor){p, *backend, plan->timing->backends[i]};
        auditors[i].backend.accepts = is_kept ? backend->accepts : NULL;
        backend->user = &auditors[i];
        backend->allows_input = backend->allows_input ? pass_input : NULL;
        backend->allows_output = backend->allows_output ? pass_output : NULL;
        backend->accepts = accept_if_it_pays;
    }
    p->settings.has_constraints = plan->goes_by_savings = true;
    GRAFT_TRY(finish(p, err));
    for (uint32_t i = 0; i < plan->segments.count; i++)
        plan->seconds_saved += graft_saving_of(&p->settings, plan->timing, &plan->segments.items[i].view);
    for (uint32_t i = 0; i < plan->left_out.count; i++) {
        graft_left_out *entry = &plan->left_out.items[i];
        if (entry->reason == GRAFT_REASON_SEGMENT_VETO &&
            graft_starts_with(graft_str(entry->text), GRAFT_S(DOES_NOT_PAY)))
            entry->reason = GRAFT_REASON_SLOWER;
    }
    return GRAFT_OK;
}

/* One way to give nodes to back ends. The arrays are by node id. */
typedef struct attempt {
    uint32_t *backends;
    uint32_t *texts; /* Why a node was dropped, if it is wanted. */
    double seconds_saved;
} attempt;

/* Plans on copies, so that the planner stays as it was but for its texts. */
static graft_status try_out(graft_planner *p, attempt *way, graft_later_phases *finish, graft_error *err) {
    uint32_t count = p->graph->nodes.count;
    graft_plan plan = {.graph = p->graph,
                       .has_keys = p->plan->has_keys,
                       .timing = p->plan->timing,
                       .shapes = p->plan->shapes};
    graft_planner trial = *p;
    graft_support *support = &trial.support;
    graft_arena_init(&plan.arena, p->scratch->allocator);
    trial.plan = &plan;
    trial.scratch = &plan.arena;
    bool is_ready =
        (support->backends = graft_arena_copy(&plan.arena, way->backends, count, sizeof(uint32_t))) &&
        (support->reason = graft_arena_copy(&plan.arena, support->reason, count, 1)) &&
        (support->text =
             way->texts ? way->texts : graft_arena_zeroed(&plan.arena, count, sizeof(uint32_t))) &&
        graft_boundaries_init(&trial.boundaries, p->graph, &plan.arena);
    graft_status status = is_ready ? plan_audited(&trial, false, finish, err) : graft_no_memory(err);
    for (uint32_t id = 1; is_ready && id < count; id++)
        support->text[id] = trial.boundaries.set_of[id] ? 0 : support->text[id];
    way->seconds_saved = plan.seconds_saved;
    p->support.texts = support->texts;
    p->plan->work += plan.work;
    graft_arena_release(&plan.arena);
    return status;
}

/* A node that goes to the host keeps the figures of its segment, if the order of priority dropped that. */
static bool adopt(graft_planner *p, const attempt *best, const attempt *by_priority) {
    graft_support *support = &p->support;
    double host = p->plan->timing->host_seconds;
    char text[160];
    uint32_t whole;
    snprintf(text, sizeof text,
             "the whole is faster with it on the host: %s, against %s in order of priority",
             graft_duration_of(GRAFT_MAX(host - best->seconds_saved, 0)).text,
             graft_duration_of(GRAFT_MAX(host - by_priority->seconds_saved, 0)).text);
    if (!graft_symbol_intern(support->storage, &support->texts, graft_str(text), &whole))
        return false;
    for (uint32_t id = 1; id < p->graph->nodes.count; id++) {
        if (support->backends[id] && !best->backends[id]) {
            support->reason[id] = GRAFT_REASON_SLOWER;
            support->text[id] = by_priority->texts[id] ? by_priority->texts[id] : whole;
        }
        support->backends[id] = best->backends[id];
    }
    return true;
}

graft_status graft_plan_by_savings(graft_planner *p, graft_later_phases *finish, graft_error *err) {
    uint32_t count = p->graph->nodes.count, backend_count = (uint32_t)p->settings.options.backend_count;
    size_t size = count * sizeof *p->support.backends;
    attempt by_priority = {p->support.backends}, best = by_priority, next = {0};
    for (uint32_t i = 0; i < backend_count; i++)
        if (!p->settings.backends[i].cost)
            return graft_fail(
                err, GRAFT_ERR_ARGUMENT,
                "back end \"%s\" has no cost, so it cannot be compared with those that have one",
                p->settings.backends[i].name);
    GRAFT_TRY(graft_time_nodes(p, "a back end's cost", err));
    GRAFT_NEED(p->support.text || GRAFT_ZEROED(p->scratch, p->support.text, count));
    for (uint32_t first = 1; first <= backend_count; first++) {
        GRAFT_NEED(next.backends = graft_arena_copy(p->scratch, by_priority.backends, size, 1));
        for (uint32_t id = 1; first < backend_count && id < count; id++)
            next.backends[id] = graft_led_by(next.backends[id], first);
        if (first == backend_count)
            GRAFT_TRY(graft_prefer_fastest(p->plan->timing, p->scratch, next.backends, err));
        if (!memcmp(next.backends, by_priority.backends, size))
            continue;
        if (!by_priority.texts) {
            GRAFT_NEED(GRAFT_ZEROED(p->scratch, by_priority.texts, count));
            GRAFT_TRY(try_out(p, &by_priority, finish, err));
            best = by_priority;
        }
        GRAFT_TRY(try_out(p, &next, finish, err));
        /* Rounding must not overrule the order of priority. */
        if (next.seconds_saved > best.seconds_saved * (1 + 1e-9))
            best = next;
    }
    GRAFT_NEED(best.backends == by_priority.backends || adopt(p, &best, &by_priority));
    return plan_audited(p, true, finish, err);
}
