#include "base/cancel.h"

#include "base/error.h"
#include "base/memory.h"

/* One tensor can be gigabytes. */
enum { LARGEST_PIECE = 16 << 20 };

graft_status graft_check_progress(const graft_cancel *cancel, const char *what, uint64_t done, uint64_t total,
                                  graft_error *err) {
    if (cancel->progress)
        cancel->progress(cancel->user, what, done, total);
    return graft_check_cancel(cancel, err);
}

static bool write_unless_cancelled(void *user, const void *bytes, size_t size) {
    graft_cancellable_sink *sink = user;
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = GRAFT_MIN(size - done, (size_t)LARGEST_PIECE);
        if (graft_check_progress(&sink->cancel, "bytes written", sink->written, 0, NULL) != GRAFT_OK ||
            !sink->inner.write(sink->inner.user, (const char *)bytes + done, piece))
            return false;
        sink->written += piece;
    }
    return true;
}

graft_sink graft_sink_of_cancellable(graft_cancellable_sink *sink) {
    return sink->cancel.is_requested || sink->cancel.progress ? (graft_sink){write_unless_cancelled, sink}
                                                              : sink->inner;
}

graft_status graft_status_or_cancelled(graft_status status, const graft_cancel *cancel, graft_error *err) {
    if (status == GRAFT_ERR_IO)
        GRAFT_TRY(graft_check_cancel(cancel, err));
    return status;
}
