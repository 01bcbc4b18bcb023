/* A parsed pipeline. */
#ifndef GRAFT_PASSES_PIPELINE_H
#define GRAFT_PASSES_PIPELINE_H

#include "base/memory.h"
#include "graft/passes.h"

typedef struct graft_pass_argument {
    graft_string name;
    const char *value;
} graft_pass_argument;

typedef struct graft_step {
    const graft_pass *pass; /* NULL for `repeat`, whose steps are the next `length`. */
    uint32_t length;
    bool is_builtin;
    GRAFT_VEC(graft_pass_argument) arguments;
} graft_step;

typedef GRAFT_VEC(graft_step) graft_steps;

graft_status graft_parse_pipeline(const char *text, const graft_pipeline_options *options,
                                  graft_arena *storage, graft_steps *steps, graft_error *err);

#endif
