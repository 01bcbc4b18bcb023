/* Reporting failures and passing them up. */
#ifndef GRAFT_BASE_ERROR_H
#define GRAFT_BASE_ERROR_H

#include "base/port.h"
#include "graft/base.h"

/* Returns from the calling function if `call` fails. A function that owns memory gets it from an
 * arena that its caller releases, so there is nothing to clean up. */
#define GRAFT_TRY(call)                                                                                      \
    do {                                                                                                     \
        graft_status tried_ = (call);                                                                        \
        if (tried_ != GRAFT_OK)                                                                              \
            return tried_;                                                                                   \
    } while (0)

GRAFT_COLD void graft_report_no_memory(graft_error *err);

/* Inline, so that compilers see that it never succeeds. */
static inline graft_status graft_no_memory(graft_error *err) {
    graft_report_no_memory(err);
    return GRAFT_ERR_NO_MEMORY;
}

/* Returns "out of memory" from the calling function unless `allocated` holds. Needs `err` in scope. */
#define GRAFT_NEED(allocated)                                                                                \
    do {                                                                                                     \
        if (!(allocated))                                                                                    \
            return graft_no_memory(err);                                                                     \
    } while (0)

/* Adds to the end of the message. */
void graft_error_append(graft_error *err, const char *format, ...) GRAFT_PRINTF(2);

/* Puts a file's name before the message: "file:line:column: " if that starts with a place. */
void graft_error_prepend_file(graft_error *err, graft_string path);

/* Adds `; did you mean "x"?` if there is a candidate. */
void graft_error_suggest(graft_error *err, const graft_nearest *nearest);

#endif
