/* Calibration, as the pipeline sees it. */
#include "base/error.h"
#include "base/text.h"
#include "graft/calibration.h"
#include "passes/registry.h"
#include "passes/utils/partition_options.h"

graft_status graft_calibrate_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_partition_options options;
    const graft_tap *taps;
    size_t count, untapped;
    GRAFT_TRY(graft_partition_pass_options(graph, context, &options, err));
    GRAFT_TRY(graft_calibrate(graph, &options, &untapped, err));
    GRAFT_TRY(graft_calibration_taps(graph, graft_pass_scratch(context), &taps, &count, err));
    GRAFT_TRY(graft_pass_count(context, GRAFT_S("taps"), count, err));
    return graft_pass_count(context, GRAFT_S("segments that cannot be tapped"), untapped, err);
}

/* Takes the next number off each of two lists. */
static graft_status next_range(void *user, const graft_tap *tap, graft_range *range, graft_error *err) {
    graft_string *lists = user, item;
    float *ends[] = {&range->min, &range->max};
    double value;
    (void)tap;
    for (size_t i = 0; i < 2; i++) {
        if (!graft_string_split(&lists[i], ',', &item) ||
            !graft_parse_real(graft_string_trim(item), true, &value))
            return graft_fail(err, GRAFT_ERR_NOT_FOUND, "option %s has no number for it", i ? "max" : "min");
        *ends[i] = (float)value;
    }
    return GRAFT_OK;
}

graft_status graft_finish_calibration_pass(graft_graph *graph, graft_pass_context *context,
                                           graft_error *err) {
    graft_string lists[] = {graft_str(graft_pass_option(context, "min")),
                            graft_str(graft_pass_option(context, "max"))};
    const char *preset = graft_pass_option(context, "engine");
    graft_engine engine;
    if (preset)
        GRAFT_TRY(graft_engine_preset(graph, preset, graft_pass_scratch(context), &engine, err));
    graft_calibration_options options = {sizeof options, next_range, lists, preset ? &engine : NULL};
    GRAFT_TRY(graft_finish_calibration(graph, &options, err));
    return lists[0].size || lists[1].size
               ? graft_fail(err, GRAFT_ERR_INVALID, "there are more ranges than taps")
               : GRAFT_OK;
}
