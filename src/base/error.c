#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static void write_at(graft_error *err, size_t offset, const char *format, va_list arguments) {
    size_t room = sizeof err->message - offset;
    int length = vsnprintf(err->message + offset, room, format, arguments);
    if (length > 0 && (size_t)length >= room)
        memcpy(err->message + sizeof err->message - sizeof "...", "...", sizeof "...");
    /* Names come from files; a control character in one must not reach a terminal or split a log line. */
    for (char *at = err->message + offset; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
}

graft_status graft_fail(graft_error *err, graft_status status, const char *format, ...) {
    if (err) {
        va_list arguments;
        va_start(arguments, format);
        err->status = status;
        write_at(err, 0, format, arguments);
        va_end(arguments);
    }
    return status;
}

void graft_report_no_memory(graft_error *err) {
    graft_fail(err, GRAFT_ERR_NO_MEMORY, "out of memory");
}

void graft_error_append(graft_error *err, const char *format, ...) {
    if (!err)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_at(err, strlen(err->message), format, arguments);
    va_end(arguments);
}

void graft_error_prepend(graft_error *err, const char *format, ...) {
    if (!err)
        return;
    graft_error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    write_at(err, 0, format, arguments);
    va_end(arguments);
    graft_error_append(err, ": %s", cause.message);
}

void graft_error_prepend_file(graft_error *err, graft_string path) {
    if (!err)
        return;
    graft_error cause = *err;
    bool has_place = cause.message[strspn(cause.message, "0123456789")] == ':';
    graft_fail(err, cause.status, "%.*s:%s%s", GRAFT_FMT(path), has_place ? "" : " ", cause.message);
}

void graft_error_suggest(graft_error *err, const graft_nearest *nearest) {
    if (nearest->best.size)
        graft_error_append(err, "; did you mean \"%.*s\"?", GRAFT_FMT(nearest->best));
}
