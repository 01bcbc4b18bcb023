#include "base/cancel.h"

#include "base/error.h"
#include "base/memory.h"

/* One tensor can be gigabytes. */
enum { LARGEST_PIECE = 16 << 20 };

static bool write_unless_cancelled(void *user, const void *bytes, size_t size) {
    const graft_cancellable_sink *sink = user;
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = GRAFT_MIN(size - done, (size_t)LARGEST_PIECE);
        if (graft_check_cancel(&sink->cancel, NULL) != GRAFT_OK ||
            !sink->inner.write(sink->inner.user, (const char *)bytes + done, piece))
            return false;
    }
    return true;
}

graft_sink graft_sink_of_cancellable(graft_cancellable_sink *sink) {
    return sink->cancel.is_requested ? (graft_sink){write_unless_cancelled, sink} : sink->inner;
}

graft_status graft_status_or_cancelled(graft_status status, const graft_cancel *cancel, graft_error *err) {
    if (status == GRAFT_ERR_IO)
        GRAFT_TRY(graft_check_cancel(cancel, err));
    return status;
}
