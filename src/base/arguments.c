#include "base/arguments.h"

void graft_report_null(graft_error *err, const char *name) {
    graft_fail(err, GRAFT_ERR_ARGUMENT, "%s is NULL", name);
}

graft_status graft_check_allocator(const graft_allocator *allocator, graft_error *err) {
    return !allocator || (allocator->reallocate && allocator->release)
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_ARGUMENT, "an allocator needs both of its functions");
}

graft_status graft_check_type(graft_type type, graft_error *err) {
    return (type & ~(graft_type)GRAFT_TYPE_REF) < GRAFT_TYPE_COUNT
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_ARGUMENT, "%u is not a type", type);
}

graft_status graft_complete_error(graft_error *err, graft_status status) {
    if (status == GRAFT_OK || !err)
        return status;
    err->status = status;
    return err->message[0] ? status : graft_fail(err, status, "the callback failed without saying why");
}

graft_status graft_read_options(void *options, size_t size, const void *given, graft_error *err) {
    enum { LARGEST_OPTIONS = 1024 };
    memset(options, 0, size);
    if (!given)
        return GRAFT_OK;
    size_t given_size = *(const size_t *)given;
    if (!given_size || given_size % sizeof(size_t) || given_size > LARGEST_OPTIONS)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "struct_size is not set to the size of the struct; start from the _INIT macro");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "an option is newer than graft " GRAFT_VERSION);
    memcpy(options, given, given_size < size ? given_size : size);
    return GRAFT_OK;
}
