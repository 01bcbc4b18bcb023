/* Checking the caller's options. */
#include "base/arguments.h"
#include "segment/support/engine_limits.h"
#include "segment/support/support.h"

static graft_status read_parts(graft_backend *backend, graft_arena *storage, graft_error *err) {
    GRAFT_REQUIRE_ITEMS(backend->rules, backend->rule_count);
    graft_op_rule *rules;
    graft_selector *selector;
    GRAFT_NEED(GRAFT_ALLOC(storage, rules, backend->rule_count) && GRAFT_ALLOC(storage, selector, 1));
    const char *given = (const char *)backend->rules;
    for (size_t i = 0; i < backend->rule_count; i++, given += backend->rules->struct_size) {
        GRAFT_TRY(graft_read_options(&rules[i], sizeof *rules, given, err));
        GRAFT_REQUIRE_ITEMS(rules[i].types, rules[i].type_count);
        GRAFT_REQUIRE_ITEMS(rules[i].attrs, rules[i].attr_count);
        GRAFT_REQUIRE_ITEMS(rules[i].constant_inputs, rules[i].constant_input_count);
        GRAFT_REQUIRE_ITEMS(rules[i].attr_ranges, rules[i].attr_range_count);
        GRAFT_REQUIRE_ITEMS(rules[i].sizes, rules[i].size_count);
        for (size_t range = 0; range < rules[i].attr_range_count; range++)
            GRAFT_REQUIRE(rules[i].attr_ranges[range].name);
        if (!rules[i].op)
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "rule %zu of back end \"%s\" has no op", i,
                              backend->name);
    }
    GRAFT_TRY(graft_read_options(selector, sizeof *selector, backend->selector, err));
    backend->rules = rules;
    backend->selector = selector;
    return GRAFT_OK;
}

static graft_status read_backend(graft_settings *settings, size_t index, const void *given,
                                 graft_arena *storage, graft_error *err) {
    graft_backend *backend = &settings->backends[index];
    GRAFT_TRY(graft_read_options(backend, sizeof *backend, given, err));
    graft_string name = graft_str(backend->name ? backend->name : "default");
    GRAFT_NEED(graft_string_keep(storage, &name));
    backend->name = name.data;
    if (!name.size || graft_string_is(name, "host"))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "a back end cannot be named \"%s\"", name.data);
    for (size_t earlier = 0; earlier < index; earlier++)
        if (graft_string_is(name, settings->backends[earlier].name))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "two back ends are named \"%s\"", name.data);
    if (backend->selector && settings->options.strategy != GRAFT_SELECTOR)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "back end \"%s\" has a selector, but the strategy is not GRAFT_SELECTOR",
                          name.data);
    settings->checkers[index] = (graft_checker){backend->check, backend->user};
    GRAFT_TRY(graft_add_engine_limits(backend, storage, err));
    settings->stateful_backends |= (uint32_t)backend->stateful << index;
    settings->vetoes_ports |= backend->allows_input || backend->allows_output;
    settings->gives_texts |=
        backend->supports || backend->rule_count || backend->accepts || backend->static_shapes;
    settings->has_costs |= backend->cost != NULL;
    settings->limits_weights |= backend->max_weight_bytes || settings->options.max_weight_bytes;
    settings->has_constraints |= settings->vetoes_ports || backend->accepts || settings->limits_weights;
    if (!settings->options.cost_model &&
        (backend->cost || backend->max_activation_bytes || settings->options.stages ||
         settings->options.max_activation_bytes || settings->options.time_count))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "to plan by costs, set cost_model to graft_cost_model()");
    return read_parts(backend, storage, err);
}

graft_status graft_read_settings(const graft_partition_options *given, graft_arena *storage,
                                 graft_settings *settings, graft_error *err) {
    graft_partition_options *options = &settings->options;
    GRAFT_TRY(graft_read_options(options, sizeof *options, given, err));
    if (!options->backends || !options->backend_count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "no back end is given");
    if (options->backend_count > GRAFT_MAX_BACKENDS)
        return graft_fail(err, GRAFT_ERR_LIMIT, "more than %d back ends are given", GRAFT_MAX_BACKENDS);
    if ((unsigned)options->strategy > GRAFT_SELECTOR)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no strategy %d", (int)options->strategy);
    if (options->max_size && options->min_size > options->max_size)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the minimum size, %zu, is above the maximum, %zu",
                          options->min_size, options->max_size);
    GRAFT_REQUIRE_ITEMS(options->pins, options->pin_count);
    GRAFT_REQUIRE_ITEMS(options->groups, options->group_count);
    for (size_t i = 0; i < options->group_count; i++)
        GRAFT_REQUIRE_ITEMS(options->groups[i].nodes, options->groups[i].count);
    options->name_prefix = options->name_prefix ? options->name_prefix : "graft_segment_";
    if (strlen(options->name_prefix) > GRAFT_MAX_PREFIX)
        return graft_fail(err, GRAFT_ERR_LIMIT, "the name prefix is longer than %d bytes", GRAFT_MAX_PREFIX);
    settings->has_constraints =
        options->min_size > 1 || options->max_size || options->strategy == GRAFT_SELECTOR;
    for (size_t i = 0; i < options->backend_count; i++)
        GRAFT_TRY(read_backend(
            settings, i, (const char *)options->backends + i * options->backends->struct_size, storage, err));
    return GRAFT_OK;
}

static graft_status after_callback(const graft_graph *graph, graft_checker checker, graft_error *err) {
    if (checker.check)
        GRAFT_TRY(GRAFT_CALL_BACK(err, checker.check(checker.user, err)));
    return graft_check_cancel(&graph->cancel, err);
}

graft_status graft_after_backend(const graft_graph *graph, const graft_settings *settings, size_t backend,
                                 graft_error *err) {
    return after_callback(graph, settings->checkers[backend], err);
}

graft_status graft_after_option(const graft_graph *graph, const graft_partition_options *options,
                                graft_error *err) {
    return after_callback(graph, (graft_checker){options->check, options->user}, err);
}
