/* Running a pipeline. */
#include "base/arguments.h"
#include "base/option_text.h"
#include "graft/notation.h"
#include "graph/journal.h"
#include "passes/pipeline.h"

#include <time.h>

enum { DEFAULT_ROUNDS = 32 };

struct graft_pass_context {
    const graft_pipeline_options *options;
    const graft_step *step;
    const graft_cancel *cancel;
    graft_arena scratch;
    graft_symbols counted;
    GRAFT_VEC(graft_pass_counter) counters;
};

void *graft_pass_user(const graft_pass_context *context) {
    return context->step->pass->user;
}

graft_arena *graft_pass_scratch(graft_pass_context *context) {
    return &context->scratch;
}

const char *graft_pass_option(const graft_pass_context *context, const char *name) {
    for (uint32_t i = 0; i < context->step->arguments.count; i++)
        if (graft_string_is(context->step->arguments.items[i].name, name))
            return context->step->arguments.items[i].value;
    return NULL;
}

graft_status graft_pass_option_count(const graft_pass_context *context, const char *name, size_t *value,
                                     graft_error *err) {
    GRAFT_REQUIRE(name);
    return graft_parse_count(name, graft_pass_option(context, name), value, err);
}

graft_status graft_pass_option_bool(const graft_pass_context *context, const char *name, bool *value,
                                    graft_error *err) {
    GRAFT_REQUIRE(name);
    GRAFT_REQUIRE(value);
    return graft_parse_flag(name, graft_pass_option(context, name), value, err);
}

graft_status graft_pass_backends(graft_pass_context *context, graft_backend **out_backends, size_t *out_count,
                                 graft_error *err) {
    GRAFT_REQUIRE(out_backends);
    GRAFT_REQUIRE(out_count);
    const graft_pipeline_options *options = context->options;
    GRAFT_VEC(graft_backend) backends = {0};
    graft_string rest = graft_str(graft_pass_option(context, "backend")), name;
    while (graft_string_split(&rest, ',', &name)) {
        graft_backend backend = GRAFT_BACKEND_INIT;
        GRAFT_NEED(graft_string_keep(&context->scratch, &name));
        if (!options->backend)
            return graft_fail(
                err, GRAFT_ERR_NOT_FOUND,
                "no back end is named \"%s\"; the pipeline's options have no `backend` callback", name.data);
        GRAFT_TRY(GRAFT_CALL_BACK(err, options->backend(options->user, name.data, &backend, err)));
        backend.struct_size = sizeof backend; /* The caller may have been built with a shorter struct. */
        GRAFT_NEED(GRAFT_PUSH(&context->scratch, &backends, backend));
    }
    if (!backends.count && graft_pass_option(context, "backend"))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "backend: the list is empty");
    *out_backends = backends.items;
    *out_count = backends.count;
    return GRAFT_OK;
}

graft_status graft_pass_count(graft_pass_context *context, graft_string what, size_t amount,
                              graft_error *err) {
    uint32_t symbol;
    if (!what.size)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "a count needs a name");
    GRAFT_NEED(GRAFT_RESERVE(&context->scratch, &context->counters, 1) &&
               graft_symbol_intern(&context->scratch, &context->counted, what, &symbol));
    if (symbol > context->counters.count)
        context->counters.items[context->counters.count++] =
            (graft_pass_counter){graft_symbol_text(&context->counted, symbol)};
    context->counters.items[symbol - 1].amount += amount;
    return GRAFT_OK;
}

void graft_pass_warn(graft_pass_context *context, const char *message) {
    if (context->options->warn)
        context->options->warn(context->options->user, context->step->pass->name, message);
}

graft_status graft_pass_progress(graft_pass_context *context, size_t done, size_t total, graft_error *err) {
    const graft_pipeline_options *options = context->options;
    GRAFT_TRY(graft_check_cancel(context->cancel, err));
    if (!options->progress || options->progress(options->user, context->step->pass->name, done, total))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_CANCELLED, "cancelled");
}

/* Standard C has only the calendar's clock, which can be set back. Some C libraries lack even that. */
static double now(void) {
#ifdef TIME_UTC
    struct timespec time = {0};
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
#else
    return (double)clock() / CLOCKS_PER_SEC;
#endif
}

static graft_status dump(const graft_graph *graph, graft_pass_context *context, graft_error *err) {
    graft_sink sink = context->options->dump;
    graft_string title = graft_string_format(&context->scratch, "# after %s\n", context->step->pass->name);
    GRAFT_NEED(title.data);
    if (!sink.write(sink.user, title.data, title.size))
        return graft_fail(err, GRAFT_ERR_IO, "the dump could not be written");
    return graft_graph_print(graph, GRAFT_PRINT_BRIEF, sink, err);
}

static graft_status run_pass(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    const graft_pipeline_options *options = context->options;
    graft_pass_report report = {context->step->pass->name,
                                .nodes_before = options->report ? graft_graph_count(graph).nodes : 0};
    uint64_t version = graph->version;
    GRAFT_TRY(graft_pass_progress(context, 0, 1, err));
    double start = now();
    /* The edits of a caller's pass are no part of graft's job. */
    uint32_t job_depth = graph->job_depth;
    graph->job_depth = context->step->is_builtin ? job_depth : 0;
    graft_status status = GRAFT_CALL_BACK(err, context->step->pass->run(graph, context, err));
    graph->job_depth = job_depth;
    GRAFT_TRY(status);
    double end = now();
    report.seconds = end > start ? end - start : 0;
    report.changed = graph->version != version;
    status = options->verify ? graft_graph_verify(graph, err) : GRAFT_OK;
    if (status != GRAFT_OK) {
        graft_error_prepend(err, "the graph is not valid after it");
        return status;
    }
    if (options->dump.write && report.changed)
        GRAFT_TRY(dump(graph, context, err));
    if (options->report) {
        report.nodes_after = graft_graph_count(graph).nodes;
        report.counters = context->counters.items;
        report.counter_count = context->counters.count;
        options->report(options->user, &report);
    }
    return graft_pass_progress(context, 1, 1, err);
}

static graft_status run_steps(graft_graph *graph, const graft_step *steps, uint32_t count,
                              const graft_pipeline_options *options, graft_error *err);

static graft_status repeat(graft_graph *graph, const graft_step *step, const graft_pipeline_options *options,
                           graft_error *err) {
    size_t limit = options->max_rounds ? options->max_rounds : DEFAULT_ROUNDS;
    for (size_t round = 0; round < limit; round++) {
        uint64_t version = graph->version;
        GRAFT_TRY(run_steps(graph, step + 1, step->length, options, err));
        if (graph->version == version)
            return GRAFT_OK;
    }
    graft_fail(err, GRAFT_ERR_LIMIT, "the graph is still changing after %zu rounds of", limit);
    for (uint32_t i = 1; i <= step->length; i++)
        graft_error_append(err, "%s %s", i > 1 ? "," : "", step[i].pass ? step[i].pass->name : "repeat");
    return GRAFT_ERR_LIMIT;
}

static graft_status run_steps(graft_graph *graph, const graft_step *steps, uint32_t count,
                              const graft_pipeline_options *options, graft_error *err) {
    for (const graft_step *step = steps; step < steps + count; step += 1 + step->length) {
        if (!step->pass) {
            GRAFT_TRY(repeat(graph, step, options, err));
            continue;
        }
        graft_pass_context context = {options, step, &graph->cancel};
        graft_arena_init(&context.scratch, graph->arena.allocator);
        graft_status status = run_pass(graph, &context, err);
        graft_arena_release(&context.scratch);
        if (status != GRAFT_OK) {
            graft_error_prepend(err, "pass %s", step->pass->name);
            return status;
        }
    }
    return GRAFT_OK;
}

/* Without a graph it only checks. */
static graft_status check_and_run(graft_graph *graph, const char *pipeline,
                                  const graft_pipeline_options *given, graft_error *err) {
    GRAFT_REQUIRE(pipeline);
    graft_pipeline_options options;
    GRAFT_TRY(graft_read_options(&options, sizeof options, given, err));
    for (size_t i = 0; i < options.pass_count; i++)
        if (!options.passes || !options.passes[i].name || !options.passes[i].run)
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "pass %zu needs a name and a function", i);
    graft_arena storage;
    graft_arena_init(&storage, graph ? graph->arena.allocator : NULL);
    graft_steps steps = {0};
    graft_status status = graft_parse_pipeline(pipeline, &options, &storage, &steps, err);
    if (status == GRAFT_OK && graph && steps.count)
        status = run_steps(graph, steps.items, steps.count, &options, err);
    graft_arena_release(&storage);
    return status;
}

graft_status graft_pipeline_check(const char *pipeline, const graft_pipeline_options *options,
                                  graft_error *err) {
    return check_and_run(NULL, pipeline, options, err);
}

graft_status graft_pipeline_run(graft_graph *graph, const char *pipeline,
                                const graft_pipeline_options *options, graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, check_and_run(graph, pipeline, options, err));
}
