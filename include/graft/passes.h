/** The pass manager. A pipeline is text: `sort, partition(except=[Softmax, MaxPool]), repeat(a, b)`.
 *  See docs/passes.md. */
#ifndef GRAFT_PASSES_H
#define GRAFT_PASSES_H

#include "graft/backend.h"
#include "graft/edit.h"

#ifdef __cplusplus
extern "C" {
#endif

/** One run of one pass: its options, and the way to report. Valid during that run. */
typedef struct graft_pass_context graft_pass_context;

typedef struct graft_pass {
    const char *name;
    const char *summary; /**< One line, for help. */
    const char *options; /**< The names of the options that it takes, comma-separated. NULL: none. */
    /** On failure the manager undoes the edits. */
    graft_status (*run)(graft_graph *graph, graft_pass_context *context, graft_error *err);
    void *user;
} graft_pass;

/** The built-in passes, by index from 0; NULL past the last. */
GRAFT_API const graft_pass *graft_builtin_pass(size_t index);

GRAFT_API void *graft_pass_user(const graft_pass_context *context);
/** Storage that is freed when the pass ends. */
GRAFT_API graft_arena *graft_pass_scratch(graft_pass_context *context);
/** The option's text, with a list's items joined by commas; NULL if it is not given. An option given
 *  without a value is "true". */
GRAFT_API const char *graft_pass_option(const graft_pass_context *context, const char *name);
/** These leave *value alone if the option is not given. */
GRAFT_API graft_status graft_pass_option_count(const graft_pass_context *context, const char *name,
                                               size_t *value, graft_error *err);
GRAFT_API graft_status graft_pass_option_bool(const graft_pass_context *context, const char *name,
                                              bool *value, graft_error *err);
/** The back ends that the option `backend` names, in the pass's scratch storage; none if it is not given. */
GRAFT_API graft_status graft_pass_backends(graft_pass_context *context, graft_backend **out_backends,
                                           size_t *out_count, graft_error *err);
/** Adds to a named count in the pass's report. */
GRAFT_API graft_status graft_pass_count(graft_pass_context *context, graft_string what, size_t amount,
                                        graft_error *err);
/** Tells the `warn` callback of something that is probably a mistake, but does not stop the pass. */
GRAFT_API void graft_pass_warn(graft_pass_context *context, const char *message);
/** Tells the progress callback. Return its status from the pass: it is GRAFT_ERR_CANCELLED if cancelled. */
GRAFT_API graft_status graft_pass_progress(graft_pass_context *context, size_t done, size_t total,
                                           graft_error *err);

typedef struct graft_pass_counter {
    graft_string what;
    size_t amount;
} graft_pass_counter;

typedef struct graft_pass_report {
    const char *name;
    double seconds;
    bool changed;
    size_t nodes_before, nodes_after;
    const graft_pass_counter *counters;
    size_t counter_count;
} graft_pass_report;

typedef struct graft_pipeline_options {
    size_t struct_size;
    const graft_pass *passes; /**< The caller's own. They hide built-in ones of the same name. */
    size_t pass_count;
    bool verify;       /**< Verify the graph after each pass. */
    graft_sink dump;   /**< If set, gets the graph in the notation after each pass that changed it. */
    size_t max_rounds; /**< How often `repeat` may go round before it fails. 0: 32. */
    /** Called before and after each pass, and by long passes in between. Returning false cancels. */
    bool (*progress)(void *user, const char *pass, size_t done, size_t total);
    void (*report)(void *user, const graft_pass_report *report); /**< Called after each pass. */
    void *user;
    void (*warn)(void *user, const char *pass, const char *message);
    /** Fills in the back end that a pass's `backend=NAME` stands for. `backend` starts as GRAFT_BACKEND_INIT,
     *  and what it points to must last until the pass ends. */
    graft_status (*backend)(void *user, const char *name, graft_backend *backend, graft_error *err);
} graft_pipeline_options;
#define GRAFT_PIPELINE_OPTIONS_INIT                                                                          \
    { sizeof(graft_pipeline_options) }

/** Checks the syntax and the names of passes and options, without running anything. Faults of the text are
 *  GRAFT_ERR_ARGUMENT. `options` may be NULL. */
GRAFT_API graft_status graft_pipeline_check(const char *pipeline, const graft_pipeline_options *options,
                                            graft_error *err);
/** Checks, then runs. If any pass fails or is cancelled, the graph is as it was before the first. */
GRAFT_API graft_status graft_pipeline_run(graft_graph *graph, const char *pipeline,
                                          const graft_pipeline_options *options, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
