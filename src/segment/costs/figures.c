#include "segment/costs/figures.h"

#include "base/arguments.h"
#include "segment/plan.h"

graft_segment_figures graft_time_segment(const graft_settings *settings, const graft_timing *timing,
                                         const graft_segment *segment) {
    graft_segment_figures figures = {0};
    size_t backend = settings->options.backend_count - 1;
    while (backend && strcmp(settings->backends[backend].name, segment->backend) != 0)
        backend--;
    const graft_device_timing *device = &timing->backends[backend];
    for (size_t i = 0; i < segment->node_count; i++) {
        figures.operations += timing->costs.work[segment->nodes[i].raw].operations;
        figures.host_seconds += timing->host[segment->nodes[i].raw];
        figures.compute_seconds += device->seconds[segment->nodes[i].raw];
    }
    for (size_t i = 0; i < segment->input_count; i++)
        figures.input_bytes += graft_moved_bytes(&timing->costs, segment->inputs[i]);
    for (size_t i = 0; i < segment->output_count; i++)
        figures.output_bytes += graft_moved_bytes(&timing->costs, segment->outputs[i]);
    figures.transfer_seconds = (double)(figures.input_bytes + figures.output_bytes) / device->link;
    figures.seconds = figures.compute_seconds + figures.transfer_seconds + device->launch;
    return figures;
}

double graft_saving_of(const graft_settings *settings, const graft_timing *timing,
                       const graft_segment *segment) {
    graft_segment_figures figures = graft_time_segment(settings, timing, segment);
    return (figures.host_seconds - figures.seconds) * timing->runs[segment->region.raw];
}

static uint64_t weights_of(const graft_costs *costs, const graft_segment *segment) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < segment->input_count; i++)
        bytes +=
            costs->is_constant[segment->inputs[i].node.raw] ? graft_bytes_of(costs, segment->inputs[i]) : 0;
    for (size_t i = 0; i < segment->node_count + segment->copy_count; i++) {
        graft_node_id id =
            i < segment->node_count ? segment->nodes[i] : segment->copies[i - segment->node_count];
        const graft_node *node = graft_node_at(costs->graph, id.raw);
        bytes += node->traits & GRAFT_TRAIT_CONSTANT && node->port_count ? costs->bytes[node->first_port] : 0;
    }
    return bytes;
}

/* Goes backwards: a tensor is live from its last reader up to its producer. `live_in`, by port, has the
 * number of the segment in which it last was. */
static uint64_t peak_of(const graft_costs *costs, const graft_segment *segment, uint32_t number,
                        uint32_t *live_in) {
    const graft_graph *graph = costs->graph;
    uint64_t live = 0, peak = 0;
    for (size_t at = segment->node_count + 1; at--;) {
        bool is_end = at == segment->node_count;
        uint32_t id = is_end ? 0 : segment->nodes[at].raw;
        const graft_node *node = graft_node_at(graph, id);
        for (size_t i = 0; i < (is_end ? segment->output_count : node->input_count); i++) {
            graft_port port =
                is_end ? segment->outputs[i] : graft_edge_source(&graft_edges_of(graph, node)[i]);
            uint32_t *mark = &live_in[graft_node_at(graph, port.node.raw)->first_port + port.index];
            if (port.node.raw && *mark != number) {
                *mark = number;
                live += graft_moved_bytes(costs, port);
            }
        }
        peak = GRAFT_MAX(peak, live);
        for (uint32_t index = 0; index < node->port_count; index++)
            if (live_in[node->first_port + index] == number)
                live -= graft_moved_bytes(costs, graft_port_at(id, index));
    }
    return peak;
}

graft_status graft_plan_figures(const graft_plan *plan, const graft_partition_options *options,
                                graft_arena *storage, const graft_figures **out_figures, graft_error *err) {
    GRAFT_REQUIRE(plan);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_figures);
    GRAFT_TRY(graft_check_unapplied(plan, err));
    const graft_timing *timing = plan->timing;
    graft_settings settings = {.shapes = plan->shapes};
    graft_call_graph calls;
    GRAFT_TRY(graft_read_settings(options, storage, &settings, err));
    if (timing && timing->backend_count != settings.options.backend_count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "these are not the options that the plan was made with");
    if (!timing)
        GRAFT_TRY(graft_call_graph_of(plan->graph, storage, &calls, err));
    GRAFT_TRY(graft_need_timing(&settings, &calls, GRAFT_COSTING, storage, &timing, err));
    graft_figures *whole;
    graft_segment_figures *each;
    const graft_segment_figures **list;
    uint32_t *live_in, count = plan->segments.count;
    GRAFT_NEED(GRAFT_ALLOC(storage, whole, 1) && GRAFT_ALLOC(storage, each, count) &&
               GRAFT_ALLOC(storage, list, count) && GRAFT_ZEROED(storage, live_in, plan->graph->ports.count));
    *whole = (graft_figures){timing->host_seconds,    timing->host_seconds,        timing->measured_count,
                             timing->estimated_count, timing->costs.unsized_count, list};
    for (uint32_t i = 0; i < count; i++) {
        const graft_segment *segment = &plan->segments.items[i].view;
        list[i] = &each[i];
        each[i] = graft_time_segment(&settings, timing, segment);
        each[i].weight_bytes = weights_of(&timing->costs, segment);
        each[i].peak_activation_bytes = peak_of(&timing->costs, segment, i + 1, live_in);
        if (whole->host_seconds > 0)
            each[i].share =
                GRAFT_MIN(each[i].host_seconds * timing->runs[segment->region.raw] / whole->host_seconds, 1);
        whole->seconds -= graft_saving_of(&settings, timing, segment);
    }
    whole->seconds = GRAFT_MAX(whole->seconds, 0);
    *out_figures = whole;
    return GRAFT_OK;
}
