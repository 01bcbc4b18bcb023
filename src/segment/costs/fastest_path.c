/* Where each node should run, if nodes ran one at a time in their order and every live tensor went along at
 * each change of device. That is a shortest path, which is exact for a chain, and a good guess otherwise. */
#include "segment/costs/savings.h"

#include <math.h>

typedef struct step {
    uint32_t node, best; /* The device that is quickest to have left before this node. */
    uint64_t entered;    /* A bit for each device that is best reached from that one. */
    double live;         /* The bytes that pass this point, from earlier nodes to this and later ones. */
} step;

/* From the end to the start. The first step is for the results, and has no node. */
static bool list_steps(const graft_costs *costs, graft_u32_vec order, graft_arena *scratch, bool *is_live,
                       step **steps, uint32_t *count) {
    const graft_graph *graph = costs->graph;
    double live = 0;
    if (!GRAFT_ALLOC(scratch, *steps, order.count + 1))
        return false;
    for (uint32_t i = order.count; i--;) {
        const graft_node *node = graft_node_at(graph, order.items[i]);
        for (uint32_t index = 0; index < node->port_count; index++)
            if (is_live[node->first_port + index])
                live -= (double)graft_moved_bytes(costs, graft_port_at(order.items[i], index));
        for (uint32_t slot = 0; slot < node->input_count; slot++) {
            graft_port port = graft_edge_source(&graft_edges_of(graph, node)[slot]);
            bool *mark = &is_live[graft_port_number(graph, port)];
            if (port.node.raw && !*mark) {
                *mark = true;
                live += (double)graft_moved_bytes(costs, port);
            }
        }
        bool follows_others = graft_is_rim(node) || costs->is_constant[order.items[i]] ||
                              !node->input_count || node->traits & (GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_NO_OP);
        if (!*count || !follows_others)
            (*steps)[(*count)++] = (step){graft_is_rim(node) ? 0 : order.items[i], .live = live};
    }
    return true;
}

/* `seconds` has the least time so far that ends on each device. The host is the last. */
static void take_step(const graft_timing *timing, uint32_t backends, step *at, double *seconds) {
    uint32_t host = at->best = (uint32_t)timing->backend_count;
    double left = seconds[host];
    for (uint32_t device = 0; device < host; device++)
        if (seconds[device] + at->live / timing->backends[device].link < left) {
            left = seconds[device] + at->live / timing->backends[device].link;
            at->best = device;
        }
    at->entered = (uint64_t)1 << host;
    seconds[host] = left + timing->host[at->node];
    for (uint32_t device = 0; device < host; device++) {
        const graft_device_timing *own = &timing->backends[device];
        double entered = left + own->launch + at->live / own->link;
        at->entered |= (uint64_t)(entered < seconds[device]) << device;
        seconds[device] =
            backends >> device & 1 ? GRAFT_MIN(entered, seconds[device]) + own->seconds[at->node] : HUGE_VAL;
    }
}

graft_status graft_prefer_fastest(const graft_timing *timing, graft_arena *scratch, uint32_t *backends,
                                  graft_error *err) {
    const graft_graph *graph = timing->costs.graph;
    const uint32_t host = (uint32_t)timing->backend_count;
    bool *is_live;
    GRAFT_NEED(GRAFT_ZEROED(scratch, is_live, graph->ports.count));
    GRAFT_EACH_REGION (region, graph) {
        double seconds[GRAFT_MAX_BACKENDS + 1];
        graft_u32_vec order;
        step *steps;
        uint32_t count = 0;
        GRAFT_TRY(graft_order_region(graph, region, NULL, 0, scratch, &order, err));
        GRAFT_NEED(list_steps(&timing->costs, order, scratch, is_live, &steps, &count));
        for (uint32_t device = 0; device <= host; device++)
            seconds[device] = device == host ? 0 : HUGE_VAL;
        for (uint32_t i = count; i--;)
            take_step(timing, backends[steps[i].node], &steps[i], seconds);
        for (uint32_t i = 0, device = host; i < count; i++) {
            uint32_t *own = &backends[steps[i].node];
            *own = device == host ? 0 : graft_led_by(*own, device);
            device = steps[i].entered >> device & 1 ? steps[i].best : device;
        }
    }
    return GRAFT_OK;
}
