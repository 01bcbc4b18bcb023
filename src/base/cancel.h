/* Asking the caller whether to stop, and telling it how far a call has come. */
#ifndef GRAFT_BASE_CANCEL_H
#define GRAFT_BASE_CANCEL_H

#include "graft/cancel.h"

static inline graft_status graft_check_cancel(const graft_cancel *cancel, graft_error *err) {
    return cancel->is_requested && cancel->is_requested(cancel->user)
               ? graft_fail(err, GRAFT_ERR_CANCELLED, "cancelled")
               : GRAFT_OK;
}

/* Reports progress, and then asks. `what` is a literal. */
graft_status graft_check_progress(const graft_cancel *cancel, const char *what, uint64_t done, uint64_t total,
                                  graft_error *err);

/* A loop whose steps are too short to ask at each asks once in this many. */
enum { GRAFT_STEPS_UNASKED = 1024 };

static inline graft_status graft_check_progress_at(const graft_cancel *cancel, const char *what, size_t done,
                                                   size_t total, graft_error *err) {
    return done % GRAFT_STEPS_UNASKED ? GRAFT_OK : graft_check_progress(cancel, what, done, total, err);
}

/* A sink that asks before it passes on each piece, and refuses once the answer is to stop. */
typedef struct graft_cancellable_sink {
    graft_sink inner;
    graft_cancel cancel;
    uint64_t written;
} graft_cancellable_sink;

graft_sink graft_sink_of_cancellable(graft_cancellable_sink *sink);

/* A writer reports a refusal as GRAFT_ERR_IO. This gives its status with the true cause. */
graft_status graft_status_or_cancelled(graft_status status, const graft_cancel *cancel, graft_error *err);

#endif
