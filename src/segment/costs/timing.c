#include "segment/costs/timing.h"

#include "base/arguments.h"

/* One core of a laptop. */
#define HOST_SPEED 50e9
#define HOST_BANDWIDTH 10e9

static double given_or(double given, double fallback) {
    return given > 0 ? given : fallback;
}

static bool is_amount(double value) {
    return value >= 0 && value < 1e100; /* So that sums stay finite. */
}

/* Fills in `costs`, by back end, and the host's figures in `host`. */
static graft_status read_costs(const graft_settings *settings, graft_cost *costs, graft_cost *host,
                               graft_error *err) {
    for (size_t i = 0; i < settings->options.backend_count; i++) {
        const graft_backend *backend = &settings->backends[i];
        graft_cost *cost = &costs[i];
        GRAFT_TRY(graft_read_options(cost, sizeof *cost, backend->cost, err));
        const double rates[] = {cost->speed,      cost->bandwidth,      cost->link,
                                cost->host_speed, cost->host_bandwidth, settings->options.link};
        const char *fault = is_amount(cost->launch) ? NULL : "a launch time that is negative or not finite";
        for (size_t r = 0; r < GRAFT_COUNT(rates); r++)
            if (!is_amount(rates[r]) || (rates[r] > 0 && rates[r] < 1))
                fault = "a speed, bandwidth or link that is below 1 or not finite";
        host->speed = given_or(host->speed, cost->host_speed);
        host->bandwidth = given_or(host->bandwidth, cost->host_bandwidth);
        if (given_or(cost->host_speed, host->speed) != host->speed ||
            given_or(cost->host_bandwidth, host->bandwidth) != host->bandwidth)
            fault = "other figures for the host than an earlier back end";
        if (fault)
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "back end \"%s\" has %s", backend->name, fault);
    }
    host->speed = given_or(host->speed, HOST_SPEED);
    host->bandwidth = given_or(host->bandwidth, HOST_BANDWIDTH);
    return GRAFT_OK;
}

/* A measured node is as much faster on the device as its estimate is. */
static graft_status time_device(const graft_settings *settings, size_t backend, const graft_timing *timing,
                                const graft_cost *cost, const graft_cost *host, double *seconds,
                                graft_error *err) {
    const graft_graph *graph = timing->costs.graph;
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        const graft_work *work = &timing->costs.work[id];
        double on_host = graft_estimate(work, host->speed, host->bandwidth);
        double on_device = graft_estimate(work, given_or(cost->speed, host->speed),
                                          given_or(cost->bandwidth, host->bandwidth));
        seconds[id] = timing->host[id] * (on_host > 0 ? on_device / on_host : 1);
        if (cost->seconds && timing->host[id] > 0) {
            seconds[id] = cost->seconds(cost->user, graph, graft_node_id_of(id), work, seconds[id]);
            GRAFT_TRY(graft_blame_node(graph, id, graft_after_backend(graph, settings, backend, err), err));
        }
        if (!is_amount(seconds[id]))
            return GRAFT_FAIL_AT(graph, id, GRAFT_ERR_ARGUMENT,
                                 "its time on a back end is negative or not finite");
    }
    return GRAFT_OK;
}

graft_status graft_need_timing(const graft_settings *settings, const graft_call_graph *calls, const char *who,
                               graft_arena *storage, const graft_timing **out_timing, graft_error *err) {
    if (*out_timing)
        return GRAFT_OK;
    const graft_partition_options *options = &settings->options;
    graft_cost costs[GRAFT_MAX_BACKENDS], host = {0};
    graft_timing *timing;
    double *seconds, *runs;
    GRAFT_REQUIRE_ITEMS(options->times, options->time_count);
    GRAFT_TRY(read_costs(settings, costs, &host, err));
    GRAFT_NEED(GRAFT_ZEROED(storage, timing, 1));
    GRAFT_TRY(graft_costs_of(settings->shapes, calls, who, storage, &timing->costs, err));
    uint32_t count = timing->costs.graph->nodes.count;
    GRAFT_NEED(timing->host = GRAFT_ALLOC(storage, seconds, count));
    for (uint32_t id = 0; id < count; id++)
        seconds[id] = graft_estimate(&timing->costs.work[id], host.speed, host.bandwidth);
    graft_time_callers(&timing->costs, calls, seconds);
    if (options->time_count)
        GRAFT_TRY(graft_apply_times(&timing->costs, options->times, options->time_count, storage, seconds,
                                    &timing->measured_count, err));
    GRAFT_EACH_NODE (id, timing->costs.graph, GRAFT_MAIN) {
        timing->host_seconds += seconds[id];
        timing->estimated_count += seconds[id] > 0;
    }
    timing->estimated_count -= timing->measured_count;
    GRAFT_NEED(timing->runs = GRAFT_ZEROED(storage, runs, timing->costs.graph->regions.count));
    graft_count_region_runs(&timing->costs, calls, runs);
    timing->backend_count = options->backend_count;
    for (size_t i = 0; i < options->backend_count; i++) {
        timing->backends[i] = (graft_device_timing){
            timing->host, given_or(options->link, given_or(costs[i].link, host.bandwidth)), costs[i].launch};
        if (settings->backends[i].cost) {
            GRAFT_NEED(timing->backends[i].seconds = GRAFT_ZEROED(storage, seconds, count));
            GRAFT_TRY(time_device(settings, i, timing, &costs[i], &host, seconds, err));
        }
    }
    *out_timing = timing;
    return GRAFT_OK;
}
