/* Asking the caller whether to stop. */
#ifndef GRAFT_BASE_CANCEL_H
#define GRAFT_BASE_CANCEL_H

#include "graft/cancel.h"

static inline graft_status graft_check_cancel(const graft_cancel *cancel, graft_error *err) {
    return cancel->is_requested && cancel->is_requested(cancel->user)
               ? graft_fail(err, GRAFT_ERR_CANCELLED, "cancelled")
               : GRAFT_OK;
}

/* For a loop whose steps are too short to ask at each. */
static inline graft_status graft_check_cancel_at(size_t step, const graft_cancel *cancel, graft_error *err) {
    return step % 4096 ? GRAFT_OK : graft_check_cancel(cancel, err);
}

/* A sink that asks before it passes on each piece, and refuses once the answer is to stop. */
typedef struct graft_cancellable_sink {
    graft_sink inner;
    graft_cancel cancel;
} graft_cancellable_sink;

graft_sink graft_sink_of_cancellable(graft_cancellable_sink *sink);

/* A writer reports a refusal as GRAFT_ERR_IO. This gives its status with the true cause. */
graft_status graft_status_or_cancelled(graft_status status, const graft_cancel *cancel, graft_error *err);

#endif
