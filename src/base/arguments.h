/* Guarding the public functions against their callers' mistakes. Each macro needs `err` in scope. */
#ifndef GRAFT_BASE_ARGUMENTS_H
#define GRAFT_BASE_ARGUMENTS_H

#include "base/error.h"
#include "graft/attr.h"

GRAFT_COLD void graft_report_null(graft_error *err, const char *name);

#define GRAFT_REQUIRE_AS(is_given, name)                                                                     \
    do {                                                                                                     \
        if (!(is_given))                                                                                     \
            return graft_report_null(err, name), GRAFT_ERR_ARGUMENT;                                         \
    } while (0)

/* These return GRAFT_ERR_ARGUMENT from the calling function if a pointer, or an array with items, is NULL. */
#define GRAFT_REQUIRE(pointer) GRAFT_REQUIRE_AS(pointer, #pointer)
#define GRAFT_REQUIRE_ITEMS(items, count) GRAFT_REQUIRE_AS((items) || !(count), #items)

/* Copies a caller's option struct, which starts with its size, over the zeroed `options`. NULL means
 * all defaults. Fails if the caller is newer than the library and set a field that it does not know. */
graft_status graft_read_options(void *options, size_t size, const void *given, graft_error *err);

/* Accepts NULL, which means malloc. */
graft_status graft_check_allocator(const graft_allocator *allocator, graft_error *err);
graft_status graft_check_type(graft_type type, graft_error *err);

/* The status of a caller's callback. `error` describes a failure even if the callback left it alone. */
#define GRAFT_CALL_BACK(error, call)                                                                         \
    ((error) ? (void)((error)->message[0] = '\0') : (void)0, graft_complete_error(error, call))
graft_status graft_complete_error(graft_error *err, graft_status status);

#endif
