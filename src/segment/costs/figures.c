#include "segment/costs/figures.h"

#include "base/arguments.h"
#include "graph/walk.h"
#include "segment/plan.h"

/* One that the options do not name counts as being as fast as the host. */
static graft_device_timing device_named(const graft_settings *settings, const graft_timing *timing,
                                        const char *name) {
    for (size_t i = 0; i < settings->options.backend_count; i++)
        if (!strcmp(settings->backends[i].name, name))
            return timing->backends[i];
    return (graft_device_timing){timing->host, timing->backends[0].link};
}

graft_segment_figures graft_time_segment(graft_device_timing device, const graft_timing *timing,
                                         const graft_segment *segment) {
    graft_segment_figures figures = {0};
    for (size_t i = 0; i < segment->node_count; i++) {
        figures.operations += timing->costs.work[segment->nodes[i].raw].operations;
        figures.host_seconds += timing->host[segment->nodes[i].raw];
        figures.compute_seconds += device.seconds[segment->nodes[i].raw];
    }
    for (size_t i = 0; i < segment->input_count; i++)
        figures.input_bytes += graft_moved_bytes(&timing->costs, segment->inputs[i]);
    for (size_t i = 0; i < segment->output_count; i++)
        figures.output_bytes += graft_moved_bytes(&timing->costs, segment->outputs[i]);
    figures.transfer_seconds = (double)(figures.input_bytes + figures.output_bytes) / device.link;
    figures.seconds = figures.compute_seconds + figures.transfer_seconds + device.launch;
    return figures;
}

double graft_saving_of(const graft_settings *settings, const graft_timing *timing,
                       const graft_segment *segment) {
    graft_segment_figures figures =
        graft_time_segment(device_named(settings, timing, segment->backend), timing, segment);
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
            uint32_t *mark = &live_in[graft_port_number(graph, port)];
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

typedef struct reckoner {
    const graft_settings *settings;
    const graft_timing *timing;
    graft_arena *storage;
    uint32_t *live_in, number; /* As for peak_of. */
} reckoner;

/* `inside` has the nodes that run: the segment's own, or those of the function that it calls. NULL when out
 * of memory. */
static graft_segment_figures *reckon(reckoner *r, const graft_segment *segment, const graft_segment *inside) {
    const graft_timing *timing = r->timing;
    graft_segment_figures *own;
    if (!GRAFT_ALLOC(r->storage, own, 1))
        return NULL;
    *own = graft_time_segment(device_named(r->settings, timing, segment->backend), timing, segment);
    own->weight_bytes = weights_of(&timing->costs, inside);
    own->peak_activation_bytes = peak_of(&timing->costs, inside, r->number++, r->live_in);
    if (timing->host_seconds > 0)
        own->share =
            GRAFT_MIN(own->host_seconds * timing->runs[segment->region.raw] / timing->host_seconds, 1);
    return own;
}

static graft_status reckon_call(reckoner *r, uint32_t id, uint32_t function,
                                const graft_segment_figures **figures, graft_error *err) {
    const graft_graph *graph = r->timing->costs.graph;
    const graft_node *call = graft_node_at(graph, id),
                     *arguments = graft_rim_of(graph, function, GRAFT_AT_ARGUMENTS),
                     *results = graft_rim_of(graph, function, GRAFT_AT_RESULTS);
    graft_port *inputs, *outputs, *returned;
    graft_node_id *nodes, node = {id};
    graft_u32_vec order;
    graft_segment outside = {.region = graft_main_region(), .nodes = &node, .node_count = 1};
    GRAFT_TRY(graft_backend_of_call(graph, id, r->storage, &outside.backend, err));
    GRAFT_TRY(graft_order_region(graph, function, NULL, 0, r->storage, &order, err));
    GRAFT_NEED((outside.inputs = GRAFT_ALLOC(r->storage, inputs, call->input_count)) &&
               (outside.outputs = GRAFT_ALLOC(r->storage, outputs, call->port_count)) &&
               GRAFT_ALLOC(r->storage, returned, results->input_count) &&
               GRAFT_ALLOC(r->storage, nodes, order.count));
    for (; outside.input_count < call->input_count; outside.input_count++) {
        size_t slot = outside.input_count;
        inputs[slot] = graft_edge_source(&graft_edges_of(graph, call)[slot]);
        /* A weight is an argument like any other in there. Marked as live already, it adds nothing. */
        if (slot < arguments->port_count && r->timing->costs.is_constant[inputs[slot].node.raw])
            r->live_in[arguments->first_port + slot] = r->number;
    }
    for (; outside.output_count < call->port_count; outside.output_count++)
        outputs[outside.output_count] = graft_port_at(id, (uint32_t)outside.output_count);
    graft_segment inside = {
        .nodes = nodes, .inputs = inputs, .input_count = call->input_count, .outputs = returned};
    for (; inside.output_count < results->input_count; inside.output_count++)
        returned[inside.output_count] =
            graft_edge_source(&graft_edges_of(graph, results)[inside.output_count]);
    for (uint32_t i = 0; i < order.count; i++)
        if (!graft_is_rim(graft_node_at(graph, order.items[i])))
            nodes[inside.node_count++].raw = order.items[i];
    GRAFT_NEED(*figures = reckon(r, &outside, &inside));
    return GRAFT_OK;
}

/* An engine node that holds only compiled code has no figures. */
static graft_status reckon_earlier(reckoner *r, graft_figures *whole, graft_error *err) {
    const graft_graph *graph = r->timing->costs.graph;
    GRAFT_VEC(graft_node_id) nodes = {0};
    GRAFT_VEC(const graft_segment_figures *) list = {0};
    GRAFT_EACH_NODE (id, graph, GRAFT_MAIN) {
        graft_calls calls = {0};
        const graft_segment_figures *figures = NULL;
        if (graft_node_at(graph, id)->traits & GRAFT_TRAIT_MARKED)
            GRAFT_TRY(graft_calls_of(graph, id, r->storage, &calls, err));
        if (!calls.count || !calls.items[0].region)
            continue;
        GRAFT_TRY(reckon_call(r, id, calls.items[0].region, &figures, err));
        GRAFT_NEED(GRAFT_PUSH(r->storage, &nodes, graft_node_id_of(id)) &&
                   GRAFT_PUSH(r->storage, &list, figures));
    }
    whole->earlier_calls = nodes.items;
    whole->earlier_segments = list.items;
    whole->earlier_count = list.count;
    return GRAFT_OK;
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
    const graft_segment_figures **list;
    reckoner r = {&settings, timing, storage, .number = 1};
    uint32_t count = plan->segments.count;
    GRAFT_NEED(GRAFT_ALLOC(storage, whole, 1) && GRAFT_ALLOC(storage, list, count) &&
               GRAFT_ZEROED(storage, r.live_in, plan->graph->ports.count));
    *whole = (graft_figures){timing->host_seconds,    timing->host_seconds,        timing->measured_count,
                             timing->estimated_count, timing->costs.unsized_count, list};
    for (uint32_t i = 0; i < count; i++) {
        const graft_segment *segment = &plan->segments.items[i].view;
        GRAFT_NEED(list[i] = reckon(&r, segment, segment));
        whole->seconds -= graft_saving_of(&settings, timing, segment);
    }
    whole->seconds = GRAFT_MAX(whole->seconds, 0);
    GRAFT_TRY(reckon_earlier(&r, whole, err));
    *out_figures = whole;
    return GRAFT_OK;
}
