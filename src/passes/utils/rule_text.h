/* For the passes that run rules or a table: where the text comes from, and how its uses are counted. */
#ifndef GRAFT_PASSES_UTILS_RULE_TEXT_H
#define GRAFT_PASSES_UTILS_RULE_TEXT_H

#include "graft/passes.h"

typedef struct graft_rule_text {
    graft_string text;
    const char *name; /* For messages. */
    bool is_preset;
} graft_rule_text;

/* From the option `file_option`, "text" or "preset", else from the preset `fallback`, which may be NULL. */
graft_status graft_find_rule_text(const graft_graph *graph, graft_pass_context *context,
                                  const char *file_option, const char *fallback, graft_rule_text *from,
                                  graft_error *err);

/* Most rules never fire, so a count of 0 is not reported. */
static inline graft_status graft_count_if_any(graft_pass_context *context, graft_string what, size_t amount,
                                              graft_error *err) {
    return amount ? graft_pass_count(context, what, amount, err) : GRAFT_OK;
}

#endif
